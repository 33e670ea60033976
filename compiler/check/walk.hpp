// Visits every expression or statement in a piece of syntax, outer ones first.
#pragma once

#include <functional>
#include <span>

#include "dsl/ast.hpp"

namespace gk::check {

using Visit = std::function<void(const dsl::Expr&)>;

void walk(const dsl::Expr& expression, const Visit& visit);
void walk(std::span<const dsl::Stmt> block, const Visit& visit);

/// In the order of the text.
void for_each_statement(std::span<const dsl::Stmt> block,
                        const std::function<void(const dsl::Stmt&)>& visit);

}  // namespace gk::check
