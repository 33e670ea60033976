// Work among untyped integers, which never wraps outside a fn: a result that 64 bits cannot hold is
// an error, whether that shows while checking or when the program runs.
#pragma once

#include <optional>
#include <vector>

#include "compiler/check/context.hpp"

namespace gk::check {

/// The exact result, if the operands are all untyped integer constants.
std::optional<Array> fold_integer_constants(Context& cx, Op op, const std::vector<Array>& operands);

/// Has the program fail unless `result`, the operation on these i64 nodes, is the exact one.
void require_exact(Context& cx, Op op, const Nodes& operands, NodeId result);

}  // namespace gk::check
