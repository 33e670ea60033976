// The typed graph: pure array operations with fixed element types and ranks.
//
// Sizes are not types. They are `host` nodes, ordinary i64 scalars that the planner evaluates when
// it knows the arguments. Operands precede their users, so ids are a topological order.
//
// A fn's branches are `select`s and its loops are `loop` nodes, so a fn is elementwise work like
// any other. A node lies inside a loop exactly when it depends on one of the loop's variables.
#pragma once

#include <vector>

#include "compiler/ir/node.hpp"
#include "compiler/ir/node_parts.hpp"

namespace gk::ir {

using Graph = std::vector<Node>;

/// For each node, the variables that it uses and does not itself bind, ascending.
std::vector<Nodes> free_variables(const Graph& graph);

/// Drops the nodes that are not kept, of which those that are must use none. Returns the new id of
/// each that is.
Nodes keep_only(Graph& graph, const std::vector<bool>& is_kept);

}  // namespace gk::ir
