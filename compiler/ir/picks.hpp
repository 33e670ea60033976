// Nodes whose elements are those of another array, bit for bit.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace gk::ir {

/// The array of which the node picks some elements by their order, as `max` and `sort` do.
std::optional<NodeId> ordered_by(const Node& node);

/// Whether each element is one of an operand's, but for its sign and its type.
bool passes_elements_on(const Node& node);

/// Whether some node picks the array's elements by their order.
bool is_ordered(const Graph& graph, NodeId array);

}  // namespace gk::ir
