// The items of tuples and records.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Which item of the tuple the name or the index stands for. Fails if none.
std::size_t position_in(Context& cx, const Tuple& tuple, const dsl::Member& member);
std::size_t position_in(Context& cx, const Tuple& tuple, const dsl::Index& index);

/// Fails for a dot after anything but a tuple, with the fix for such as `x.T`.
const Tuple& tuple_before(Context& cx, const Value& base, const dsl::Member& member);

}  // namespace gk::check
