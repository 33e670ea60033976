// What a profiler learns of a GPU's launch: its name, and perhaps the script's line for each of its
// statements. Only the preprocessor reads either, and neither can hold any punctuation of a user's.
#pragma once

#include <string>
#include <vector>

#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/plan.hpp"
#include "support/stop_signal.hpp"

namespace gk::codegen {

/// As `print`, for a compiler to take. A GPU's entry point is "gk_" and the name of the definition
/// that was called, with its other bytes than ASCII letters, digits and `_` in hexadecimal.
std::string print_labelled(const plan::Launch& launch, const ir::Sites& sites,
                           const plan::DeviceLimits& limits);
/// Of each launch, in order.
std::vector<std::string> print_labelled(const plan::Plan& plan, const ir::Sites& sites,
                                        const plan::DeviceLimits& limits,
                                        const StopSignal& stop = {});

}  // namespace gk::codegen
