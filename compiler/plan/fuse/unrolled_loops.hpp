// A fn's loop over a short array, such as a polynomial's coefficients, whose passes the host can
// count. Written out, it has no counter and no checks of its indices, and neighbouring elements
// share its loads.
#pragma once

#include <optional>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan {

/// What the variables of that `loop` value are at its end, if it is such a loop and a short one.
std::optional<ir::Values> unrolled_results(ir::KernelBuilder& builder, ir::ValueId loop);

}  // namespace gk::plan
