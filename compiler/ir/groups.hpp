// Groups of an array's rows, in terms of ordinary nodes.
//
// `offsets` is a vector of integers, and group g is the rows from offsets[g] up to offsets[g + 1].
// Wrong offsets give wrong elements here, but never a position out of range.
#pragma once

#include <optional>

#include "compiler/ir/graph_builder.hpp"

namespace gk::ir {

/// The offsets, if the node's elements are those of a `group_reduce`.
std::optional<NodeId> offsets_of(const Graph& graph, NodeId id);

/// Positions for each axis of `x`: the valid i64 `rows`, then every other axis whole.
Nodes row_positions(GraphBuilder& g, NodeId x, NodeId rows);
NodeId take_rows(GraphBuilder& g, NodeId x, NodeId rows);

/// For each of `length` rows, how many offsets are at most its position. That is its group plus 1.
/// There are fewer than 2^31 offsets.
NodeId offsets_reached(GraphBuilder& g, NodeId offsets, NodeId length);
/// For each row, what `of_groups` has for its group, or 0 for a row of no group.
NodeId at_rows(GraphBuilder& g, NodeId of_groups, NodeId offsets_reached);
/// For each of `length` rows, whether an offset points at it.
NodeId group_starts(GraphBuilder& g, NodeId offsets, NodeId length);

/// How many of the valid `keys` are each of 0 to count - 1.
NodeId count_by_key(GraphBuilder& g, NodeId keys, NodeId count);
/// The offsets of those `count` groups, once the rows are sorted by their keys.
NodeId offsets_by_key(GraphBuilder& g, NodeId keys, NodeId count);

}  // namespace gk::ir
