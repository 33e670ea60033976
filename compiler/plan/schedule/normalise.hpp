// Brings a kernel's axes into the form that every schedule starts from.
#pragma once

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// The axis along which memory is contiguous comes last in its group, and axes that walk through
/// memory as one are merged.
ir::Kernel normalise(ir::Kernel kernel, const Target& target);
/// Unrolls the short axes of such a kernel into its body.
ir::Kernel unroll_short_axes(ir::Kernel kernel, const Target& target);

}  // namespace gk::plan
