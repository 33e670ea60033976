// Turns a thread's neighbouring loads and stores into wide, aligned ones.
#pragma once

#include "compiler/plan/schedule/cuda/division.hpp"
#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan::cuda {

struct Vectorised {
    ir::Kernel kernel;
    int scattered_stores = 0;  ///< that have a neighbour which alignment keeps them apart from
};

/// Also turns division by an argument into multiplication, fuses products into sums where there is
/// no fold, and drops dead values. The `kept` values
/// are renumbered.
Vectorised vectorise(const ir::Kernel& kernel, const Target& target,
                     const std::vector<ir::ValueId*>& kept, Division division);

}  // namespace gk::plan::cuda
