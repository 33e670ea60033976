// Loops in definitions. A fn's becomes a `loop` node; a kernel's is unrolled or becomes a region.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// A kernel's `for` over a constant range of at most this many passes is unrolled.
inline constexpr std::int64_t max_unrolled_passes = 32;
/// Nor may a nest of the user's loops unroll to more copies of its innermost bodies. This admits a
/// window of 16 by 16, and is about what one or two compiles take in.
inline constexpr std::int64_t max_unrolled_bodies = 256;

/// Both return whether control can pass the loop's end.
bool execute_loop(Context& cx, const dsl::For& loop);
bool execute_loop(Context& cx, const dsl::While& loop);

}  // namespace gk::check
