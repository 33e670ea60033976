// Chooses how many threads share a row of a kernel with folds, and how much of it each takes.
#pragma once

#include <string>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/grid.hpp"

namespace gk::plan {

struct Teams {
    RowTiling rows;
    /// Neighbouring threads take neighbouring rows, and not neighbouring points of one row.
    bool across = false;
    int size = 1;
    int cluster = 1;
    /// At each step a thread takes `runs` runs of `lanes` neighbours.
    int lanes = 1;
    int runs = 1;
    bool loops = false;
    std::optional<ir::Size> parts;  ///< how many blocks share a row
    std::string name;
    /// What goes through shared memory. The block then has whole rows, or a stretch of one row, or
    /// across rows all of them.
    std::vector<Stream> staged;
    /// All that a scan's points touch is staged, so those past the row's end need no guard.
    bool may_overrun = false;
    /// The last of them is written over the first.
    bool shares_room = false;
    /// The loop leaves its ragged last tile to a second one.
    bool peels = false;
    /// A scan looks back at this many spans of this many tiles.
    int window = 1;
    int span = 1;
    bool prefetches = false;
    bool fetches_widely = false;
    int resident_blocks = 0;
};

/// No run is longer than `most_lanes`.
Teams choose_teams(const ir::Kernel& kernel, const Accesses& accesses, const Target& target,
                   int most_lanes);

}  // namespace gk::plan
