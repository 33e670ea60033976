// How a kernel is cut into tasks and loops on the CPU.
//
// The kernel has two parallel axes, and two inner ones if it has folds. A *strip* is a run along
// the second of a pair at one point of the first. A task takes a range of the parallel strips, and
// a range of the inner ones.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace gk::plan {

struct CpuSchedule {
    struct Strips {
        ir::ValueId outer = 0;  ///< the extents
        ir::ValueId length = 0;
        ir::ValueId per_task = 0;
        int width = 1;
    };

    /// A load that runs along the inner axis through all of a buffer.
    struct Prefetch {
        ir::BufferId buffer = 0;
        ir::ValueId offset = 0;
        int bytes = 0;  ///< of an element
    };

    Strips rows;
    Strips inner;
    /// Vector lanes run along the inner axis, and not across rows.
    bool lanes_along = false;
    /// Consecutive strips lie below each other, which keeps a transposed operand in the cache.
    bool downward = false;
    /// Points must be done one at a time.
    bool serial = false;
    /// How many plain points one of these is taken to cost: more than 1 if it has a loop.
    int point_weight = 1;
    std::vector<Prefetch> prefetches;
    /// Tasks that share rows leave their states in `scratch`, and the last to finish combines them.
    std::optional<ir::ValueId> parts;
    ir::BufferId scratch = 0;
    ir::BufferId counters = 0;
};

}  // namespace gk::plan
