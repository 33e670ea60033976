// The type rules of elementwise operations.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Any operation whose rule in the table is not `special`.
Array elementwise(Context& cx, Op op, const std::vector<Array>& operands);

Array where(Context& cx, const Array& condition, const Array& a, const Array& b);

}  // namespace gk::check
