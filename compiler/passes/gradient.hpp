// Reverse-mode derivatives, as more nodes of the same graph. They are added before fusion, so a
// value and its gradient share launches, and what is cheap is computed again and not stored.
#pragma once

#include "compiler/ir/program.hpp"

namespace gk::passes {

/// The program with each `gradient` node replaced by the work that computes it, which may have
/// branches and loops of its own. Throws a script error at a gradient that cannot be had.
ir::Program expand_gradients(ir::Program program);

}  // namespace gk::passes
