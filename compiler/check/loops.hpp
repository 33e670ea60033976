// Loops in definitions. A fn's becomes a `loop` node; a kernel's is unrolled or becomes a region.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// A kernel's `for` over a constant range of at most this many passes is unrolled.
inline constexpr std::int64_t max_unrolled_passes = 32;
/// Nor may a nest of the user's loops unroll to more copies of its innermost bodies. This admits a
/// window of 16 by 16, and is about what one or two compiles take in.
inline constexpr std::int64_t max_unrolled_bodies = 256;

struct Range {
    NodeId start, stop, step;
};

// These return whether control can pass the loop's end. `also_assigned` are names that the loop
// must carry, beyond those that its body binds.

bool execute_loop(Context& cx, const dsl::For& loop);
bool execute_loop(Context& cx, const dsl::While& loop, std::vector<std::string> also_assigned = {});
/// `item_at` gives what the loop's name holds at each position of the range.
bool execute_over_range(Context& cx, const dsl::For& loop, const Range& range,
                        const std::function<Array(NodeId)>& item_at,
                        std::vector<std::string> also_assigned = {});

}  // namespace gk::check
