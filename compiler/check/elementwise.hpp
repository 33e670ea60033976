// The type rules of elementwise operations.
#pragma once

#include <span>

#include "compiler/check/context.hpp"

namespace gk::check {

/// Any operation whose rule in the table is not `special`.
Array elementwise(Context& cx, Op op, const std::vector<Array>& operands);

/// The mode of a multiplication of those arrays in that type, for one that builds its node itself.
ir::MathMode math_of_product(Context& cx, std::span<const Array> factors, const Type& type);

Array where(Context& cx, const Array& condition, const Array& a, const Array& b);

}  // namespace gk::check
