// A gather of whole rows from a transposed table would use one element of each sector that it
// loads. Where it takes many rows, the table is first stored with its rows side by side.
#pragma once

#include "compiler/ir/program.hpp"
#include "compiler/plan/fuse/shapes.hpp"

namespace gk::plan {

/// Whether the node is such a gather.
bool gathers_strided_rows(const ir::Graph& graph, const Shapes& shapes, ir::NodeId id);
/// In which such a table can be stored. That of widened halves is theirs, if only gathers read it.
ir::DType narrowest_type(const ir::Segment& segment, ir::NodeId table);

}  // namespace gk::plan
