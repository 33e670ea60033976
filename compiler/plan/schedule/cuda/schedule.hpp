// How a kernel is laid over a GPU's threads.
//
// Scheduling rewrites the kernel: its parallel axes become the block and the thread, and its inner
// axis the step of a loop. All else is index arithmetic in its values, and guards on its sinks.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"
#include "compiler/program/statement.hpp"

namespace gk::plan::cuda {

struct Schedule {
    /// Several blocks share a row. They meet through scratch memory: a reduction's last block to
    /// finish combines all, and a scan's looks back at those before it.
    struct Split {
        ir::ValueId group = 0;  ///< which rows the block has
        ir::ValueId part = 0;   ///< which part of them
        ir::ValueId parts = 0;
        ir::ValueId blocks = 0;  ///< in the grid
        ir::BufferId scratch = 0;
        int window = 0;  ///< how many spans of blocks a scan looks at in one go
        int span = 1;
    };

    /// At each step the block copies a stretch of a buffer into or out of its shared memory in
    /// aligned vectors, so that its threads may take the elements in any order.
    struct Stage {
        ir::BufferId buffer = 0;  ///< the staged one, whose offsets are those of the real one
        ir::BufferId real = 0;
        ir::ValueId first = 0;
        ir::ValueId count = 0;
        int capacity = 0;
        bool is_written = false;
    };

    /// The blocks go through a buffer in order, so each asks the L2 cache for a later one's share.
    struct Prefetch {
        ir::BufferId buffer = 0;
        ir::ValueId tile = 0;  ///< which share
        ir::ValueId share = 0;
        ir::ValueId elements = 0;  ///< of the buffer
    };

    /// Values that the block works out together at each point of a nest, and leaves in its shared
    /// memory for the nest within that one.
    struct Tile {
        ir::BufferId buffer = 0;
        int elements = 0;
        ir::ValueId position = 0;  ///< of the outer nest
        /// The thread's share.
        std::vector<ir::ValueId> offsets;
        std::vector<ir::ValueId> values;
    };

    program::Team team;
    int cluster = 1;  ///< blocks whose teams share a row through their shared memory
    /// Without it there is no loop, and a thread keeps its points in registers from pass to pass.
    std::optional<ir::ValueId> steps;
    /// With it, the steps are whole tiles, and the leftovers are a second loop of this many steps.
    std::optional<ir::ValueId> leftover_steps;
    int leftover_unrolling = 1;
    /// In a kernel without barriers, false for threads that have nothing but leftovers to do.
    std::optional<ir::ValueId> active;
    std::optional<Split> split;
    std::vector<Stage> stages;
    /// The last stage, which is written, takes the first one's room in shared memory.
    bool shares_room = false;
    std::vector<Tile> tiles;
    std::vector<Prefetch> prefetches;
    /// Each load from these has the L2 cache fetch the 256 bytes around it, for other warps.
    std::vector<ir::BufferId> fetched_widely;
    /// A row's last pass is done with each run of these once it has touched it.
    std::vector<ir::BufferId> touched_once;
    int resident_blocks = 0;  ///< on each multiprocessor, which limits registers; 0 leaves it open

    /// Values that only the statements of a strategy's own use.
    std::vector<ir::ValueId> own;

    /// Pointers to all the values above, which the kernel must keep.
    std::vector<ir::ValueId*> values() {
        std::vector<ir::ValueId*> all;
        if (steps) all.push_back(&*steps);
        if (leftover_steps) all.push_back(&*leftover_steps);
        if (active) all.push_back(&*active);
        if (split)
            all.insert(all.end(), {&split->group, &split->part, &split->parts, &split->blocks});
        for (ir::ValueId& value : own) all.push_back(&value);
        for (Stage& stage : stages) all.insert(all.end(), {&stage.first, &stage.count});
        for (Tile& tile : tiles) {
            all.push_back(&tile.position);
            for (ir::ValueId& offset : tile.offsets) all.push_back(&offset);
            for (ir::ValueId& value : tile.values) all.push_back(&value);
        }
        for (Prefetch& ahead : prefetches)
            all.insert(all.end(), {&ahead.tile, &ahead.share, &ahead.elements});
        return all;
    }
};

}  // namespace gk::plan::cuda
