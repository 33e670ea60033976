// Flattens a program's branches and loops into segments that jump to each other, and drops all that
// no result or effect needs.
#pragma once

#include "compiler/ir/program.hpp"

namespace gk::passes {

/// A value that crosses blocks goes through a slot, unless it is a view or a constant: those are
/// made again where they are used.
ir::SegmentedProgram segment(const ir::Program& program);

}  // namespace gk::passes
