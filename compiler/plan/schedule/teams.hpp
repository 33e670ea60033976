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
};

/// No run is longer than `most_lanes`.
Teams choose_teams(const ir::Kernel& kernel, const Accesses& accesses, const Target& target,
                   int most_lanes);

}  // namespace gk::plan
