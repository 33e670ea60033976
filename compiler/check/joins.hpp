// Where paths meet. A fn's values join by `select`, and a kernel's through the slots of a new
// block.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// A copy of the path that the checker is on.
Path current_path(const Context& cx);
void resume(Context& cx, Path path);

/// Splits the current path on a `bool` scalar that is not constant: the true side, then the false.
std::pair<Path, Path> fork(Context& cx, NodeId condition);
/// Goes on from where the paths meet. All came through the block `start`. Returns false if there is
/// none.
bool join(Context& cx, ir::BlockId start, std::vector<Path> paths);
/// Fails if the results cannot be joined.
Value join_returns(Context& cx, ir::BlockId start, const std::vector<Returned>& returns);

/// A value of the one type and rank that holds both, whose nodes mean nothing; or an Unreadable.
Value common_form(Context& cx, const Value& a, const Value& b);
/// The arrays of `value`, in order, each converted to the type of its place in `form`.
std::vector<Array> conform(Context& cx, const Value& value, const Value& form);

}  // namespace gk::check
