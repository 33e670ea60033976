// What the graph shows of how an argument lies in memory.
#pragma once

#include "compiler/plan/fuse/shapes.hpp"

namespace gk::plan {

/// Whether the node is a view of an argument, whose neighbours along that axis lie far apart.
bool is_strided(const ir::Graph& graph, const Shapes& shapes, ir::NodeId id, int axis);

/// Whether it is such a view along its last axis, or elementwise work on one of its own rank.
bool reads_strided_rows(const ir::Graph& graph, const Shapes& shapes, ir::NodeId id);

}  // namespace gk::plan
