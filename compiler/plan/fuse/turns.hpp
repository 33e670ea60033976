// A GPU's threads must go through memory side by side. Where a kernel reads an array across the way
// in which it goes through its other arrays, as a scan of a transposed matrix may, a strategy may
// turn the array in its registers. Where none does, the kernel's passes go apart, or it gets a copy
// that does the turning. A sort is only told.
#pragma once

#include "compiler/plan/fuse/fusion_groups.hpp"

namespace gk::plan {

FusionGroups with_turning_copies(FusionGroups groups, const Target& target);

}  // namespace gk::plan
