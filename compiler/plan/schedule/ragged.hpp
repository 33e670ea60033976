// Reductions of groups of rows, whose lengths only the device knows.
//
// The work is a *walk* with one step for each row and one for each group's end, in order. Each
// block or task takes an equal *share* of the steps, so neither a long group nor many empty ones
// can hold it up. A share stores the groups that it ends, but for the first, which may have begun
// earlier. It leaves its part of that one, the *head*, and of the one that it leaves open, the
// *tail*. Those are joined once all the shares are done.
#pragma once

#include <string_view>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// Where the groups start, and the last one ends. No value of them leads to an access out of
/// bounds.
struct Offsets {
    ir::BufferId buffer = 0;
    ir::Size stride;
    ir::Size groups;  ///< at least 1
};

inline constexpr std::string_view ragged_layout = "ragged rows";

/// The kernel has one inner axis, one fold, and one store, which is that of the first group. Its
/// parallel axes are the *columns*, and the groups' results lie one after the other. Earlier
/// launches go into the plan, and the last is returned.
Launch schedule_ragged(const ir::Kernel& kernel, const Offsets& offsets, const Target& target);

}  // namespace gk::plan
