// Expressions, and the names in them.
#pragma once

#include "compiler/check/context.hpp"
#include "compiler/check/indexing.hpp"

namespace gk::check {

Value evaluate(Context& cx, const dsl::Expr& expression);
Tuple evaluate_each(Context& cx, const std::vector<dsl::Expr>& expressions);
/// Evaluates where only the elements at which `condition` holds are needed.
Value evaluate_where(Context& cx, NodeId condition, const dsl::Expr& expression);
Selectors evaluate_selectors(Context& cx, const dsl::Index& index, const Array& base);

/// An arithmetic or bit operator, or `@`.
Array binary(Context& cx, dsl::BinaryOp op, const Value& a, const Value& b);
/// The same, or `+` on strings.
Value operate(Context& cx, dsl::BinaryOp op, const Value& a, const Value& b);

}  // namespace gk::check
