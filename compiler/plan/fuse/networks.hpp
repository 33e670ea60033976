// Sorting networks: short rows put in order by a fixed list of comparisons, as plain kernel values.
// Whatever no result needs is then left out, so a median costs less than a sort.
#pragma once

#include "compiler/ir/kernel_builder.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/shapes.hpp"

namespace gk::plan {

/// Whether the rows of the `sort` node have a constant length that is short enough.
bool fits_network(const ir::Node& sort, const Shapes& shapes);

/// The row's keys in the node's order, or their positions if it gives those.
ir::Values through_network(ir::KernelBuilder& builder, const ir::SortParts& sort,
                           const ir::Values& row, const DeviceLimits& limits);

}  // namespace gk::plan
