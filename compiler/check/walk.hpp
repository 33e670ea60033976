// Visits every expression in a piece of syntax, outer ones first.
#pragma once

#include <functional>

#include "dsl/ast.hpp"

namespace gk::check {

using Visit = std::function<void(const dsl::Expr&)>;

void walk(const dsl::Expr& expression, const Visit& visit);
void walk(const dsl::Block& block, const Visit& visit);

}  // namespace gk::check
