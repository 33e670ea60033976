// Lets a sum down an array's columns share the pass that reduces its rows, as in the gradient of a
// norm. The rows' kernel tallies the terms over batches of rows, and the sum then adds up the
// batches.
#pragma once

#include "compiler/plan/fuse/fusion_groups.hpp"

namespace gk::plan {

void tally_columns(FusionGroups& groups, const Target& target);

}  // namespace gk::plan
