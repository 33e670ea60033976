// Reverse-mode derivatives, as more nodes of the same graph. They are added before fusion, so a
// value and its gradient share launches, and what is cheap is computed again and not stored.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// The derivative of the float scalar `y` by each mark. It may add blocks, to go back through a
/// kernel's branches. Throws a script error at the builder's site for what has no derivative here.
ir::Nodes gradient(ir::GraphBuilder& builder, ir::NodeId y, const ir::Nodes& marks);

/// Once the program is whole: throws that error for a gradient within a loop whose earlier passes
/// turn out to matter to it.
void check_gradients_in_loops(const ir::Program& program);

}  // namespace gk::passes
