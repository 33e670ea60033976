// One backward sweep, which adds the work that computes a gradient.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// The derivative of the float scalar `y` by each mark, at the builder's place. Throws a script
/// error at the builder's site for what has no derivative.
ir::Nodes sweep(ir::GraphBuilder& builder, ir::NodeId y, ir::NodeSpan marks);

}  // namespace gk::passes
