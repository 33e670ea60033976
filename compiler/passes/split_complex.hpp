// Takes complex arrays apart, so that they fuse and differentiate as real ones do.
#pragma once

#include "compiler/ir/program.hpp"

namespace gk::passes {

/// Makes two real nodes or slots of each complex one. Only an argument, a result and each side of a
/// `fourier` stay whole. While the program has a `gradient`, so do the folds that multiply, since
/// a fold of two parts has no derivative.
ir::Program split_complex(ir::Program program);

}  // namespace gk::passes
