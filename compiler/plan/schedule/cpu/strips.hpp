// The layout of every kernel on the CPU. A strip is a run of points along the last parallel axis,
// or along the last inner one. A task takes a range of the first kind, and a range of the second.
#pragma once

#include <string_view>

#include "compiler/plan/schedule/cpu/work.hpp"

namespace gk::plan::cpu {

struct Strips {
    std::string_view name;
    /// The most points of a strip of each kind.
    int row_width = 1;
    int inner_width = 1;
    /// Vector lanes run along the inner axis, and not across rows.
    bool lanes_along = false;
    /// Consecutive strips lie below each other, which keeps a transposed operand in the cache.
    bool downward = false;
    /// Points must be done one at a time.
    bool serial = false;
    bool prefetches = false;
};

/// Deals the strips out to tasks. How a sum is split depends on sizes alone, so results do not vary
/// with the number of cores.
Launch build_strips(const Work& work, const Strips& strips);

}  // namespace gk::plan::cpu
