// Spells some nodes out as other nodes, in a way that depends on their sizes and on the device.
// This comes after the passes, so each of those sees only the plain node.
#pragma once

#include <functional>
#include <optional>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/shapes.hpp"

namespace gk::plan {

/// What a rule decides by.
struct Expandable {
    const ir::Graph& graph;
    const Shapes& shapes;
    const DeviceLimits& limits;
};

/// Builds a node's replacement, which has its type and shape. `copies` has the new graph's node for
/// each earlier one.
using Expansion = std::function<ir::NodeId(ir::GraphBuilder& g, ir::NodeSpan copies)>;

// The rules. Each gives nothing for a node that is best left as it is.

/// Makes a GPU's float sums repeat their bits, and keeps a few bins in registers.
Expansion expand_scatter(const Expandable& segment, ir::NodeId id);
/// Makes a sum or an extreme over wide windows cost the same at any width.
Expansion expand_windows(const Expandable& segment, ir::NodeId id);
/// Lets a total share the launch of its rows' reductions and scans.
Expansion expand_total(const Expandable& segment, ir::NodeId id);
/// Lets assignments to each row in turn fuse.
Expansion expand_row_read(const Expandable& segment, ir::NodeId id);
/// Lets a transposed argument be stored again before its rows are gathered.
Expansion expand_row_gather(const Expandable& segment, ir::NodeId id);
/// Takes the one term that a label chooses from a long row, and reads no other.
Expansion expand_one_hot_sum(const Expandable& segment, ir::NodeId id);
/// Spares a gradient its factors of 1, and its tests of factors that the host sees to be finite.
Expansion expand_adjoint_scaling(const Expandable& segment, ir::NodeId id);
/// Spares a gradient its sums over axes that were not broadcast, and lets a product be seen.
Expansion expand_adjoint_sum(const Expandable& segment, ir::NodeId id);

/// The segment with the same inputs and results, or nothing if no rule applies.
std::optional<ir::Segment> expanded(const ir::Segment& segment, const ir::Sites& sites,
                                    const Shapes& shapes, const DeviceLimits& limits);

}  // namespace gk::plan
