// A softmax reads a row that is too long for the chip three times, unless its maximum and its sum
// share a pass.
#pragma once

#include <map>

#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/cuts.hpp"

namespace gk::plan {

/// Finds each `sum(exp(x - max(x)))` over such rows, and cuts both reductions. Returns the `x` of
/// each sum.
std::map<ir::NodeId, ir::NodeId> cut_long_softmaxes(const ir::Graph& graph, const Shapes& shapes,
                                                    const DeviceLimits& limits, Cuts& cuts);

}  // namespace gk::plan
