// A value that a segment only hands from one slot to another needs no plan. The checkpoints of a
// loop's gradient are about a hundred such values in each pass.
#pragma once

#include "compiler/ir/program.hpp"

namespace gk::passes {

/// Takes them out of each segment's graph, and lists them as its `moves`. None is a result.
void take_out_moves(ir::SegmentedProgram& program);

}  // namespace gk::passes
