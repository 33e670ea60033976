// What is worked out for each row from a rescaled group's maximum and sums, and whether it is
// stored before it meets the row's elements again.
#pragma once

#include "compiler/plan/fuse/rescaling.hpp"

namespace gk::plan {

/// Whether any such result of that sum meets the row's elements again.
bool is_spread_again(ir::NodeId sum, const ir::Graph& graph, const Shapes& shapes);

/// For rows that are too long for the chip. It cuts each result where that meets the elements, so a
/// softmax stores the reciprocal of its sum, and not the sum. It cuts nothing where a second pass
/// of the same launch is faster.
void cut_row_results(ir::NodeId maximum, const RescaledGroup& group, const ir::Graph& graph,
                     const Shapes& shapes, const DeviceLimits& limits, Cuts& cuts);

}  // namespace gk::plan
