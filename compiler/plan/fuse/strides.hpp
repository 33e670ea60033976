// What the graph shows of how an argument lies in memory.
#pragma once

#include "compiler/plan/fuse/shapes.hpp"

namespace gk::plan {

/// Whether the node is a view of an argument, whose neighbours along that axis lie far apart.
bool is_strided(const ir::Graph& graph, const Shapes& shapes, ir::NodeId id, int axis);

}  // namespace gk::plan
