// The values of number and string tokens. Each function throws a script error for a bad one.
#pragma once

#include <string>

#include "dsl/ast.hpp"

namespace gk::dsl {

Expr number_literal(const Span& token);
std::string string_literal(const Span& token);
/// The plain text between an f-string's fields.
std::string format_text(const Span& token);

}  // namespace gk::dsl
