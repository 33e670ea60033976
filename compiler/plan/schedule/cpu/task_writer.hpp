// Writes the loops of one task on the CPU. The innermost is over the lanes of vectors, and a fold
// keeps an array of states, one for each lane.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/schedule/cpu/strips.hpp"

namespace gk::plan::cpu {

/// What a task needs to know of a kernel that has two parallel axes, and two inner ones if it has
/// folds. A strip is a run along the second of a pair, at one point of the first.
struct Tasks {
    struct Range {
        ir::ValueId outer = 0;  ///< the extents of the pair
        ir::ValueId length = 0;
        ir::ValueId per_task = 0;  ///< strips
    };

    /// The lanes' coordinates at which a pad or a roll reads inside its array. There these values
    /// are their operands, and the loads are of neighbours.
    struct Interior {
        ir::ValueId first = 0;
        ir::ValueId end = 0;
        ir::Values confined;
    };

    /// A load that runs along the inner axis through all of a buffer.
    struct Prefetch {
        ir::BufferId buffer = 0;
        ir::ValueId offset = 0;
        int bytes = 0;  ///< of an element
    };

    /// Tasks that share rows leave their states in `scratch`, and the last to finish combines them.
    struct Split {
        /// Each part of each state gets this much room, which holds the widest type.
        static constexpr int part_bytes = 8;

        ir::ValueId parts = 0;
        ir::BufferId scratch = 0;
        ir::BufferId counters = 0;
    };

    Range rows;
    Range inner;
    /// How many plain points one of these is taken to cost: more than 1 if it has a loop.
    int point_weight = 1;
    std::vector<Prefetch> prefetches;
    std::optional<Interior> interior;
    std::optional<Split> split;
};

/// The launch has its arguments.
program::Routine write_task(const ir::Kernel& kernel, const Strips& strips, const Tasks& tasks,
                            const Launch& launch, const Target& target);

}  // namespace gk::plan::cpu
