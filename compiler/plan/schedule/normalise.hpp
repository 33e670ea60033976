// Brings a kernel's axes into the form that every schedule starts from.
#pragma once

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// The axis along which memory is contiguous comes last in its group, axes that walk through memory
/// as one are merged, and short axes are unrolled into the body.
ir::Kernel normalise(ir::Kernel kernel, const Target& target);

}  // namespace gk::plan
