// A GPU's threads must go through memory side by side. Where a kernel reads an array across the way
// in which it goes through its other arrays, as a softmax of a transposed matrix does, only plain
// elementwise work has a strategy that turns tiles. Other kernels get a copy that does the turning.
#pragma once

#include "compiler/plan/fuse/fusion_groups.hpp"

namespace gk::plan {

FusionGroups with_turning_copies(FusionGroups groups, const Target& target);

}  // namespace gk::plan
