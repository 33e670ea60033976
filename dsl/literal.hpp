// The values of number and string tokens. Both functions throw a script error for a bad one.
#pragma once

#include <string>

#include "dsl/ast.hpp"

namespace gk::dsl {

Expr number_literal(const Span& token);
std::string string_literal(const Span& token);

}  // namespace gk::dsl
