// Nodes whose elements are those of another array, bit for bit.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace gk::ir {

/// The array of which the node picks some elements by their order, as `max` and `sort` do.
std::optional<NodeId> ordered_by(const Node& node);

/// Whether the node's elements may be that operand's, but for their sign and their type.
bool passes_on(const Graph& graph, const Node& node, NodeId operand);

/// Whether some node takes some of the array's elements, by their order or their place.
bool is_picked(const Graph& graph, NodeId array);

}  // namespace gk::ir
