// Chooses how a kernel runs on the CPU.
#pragma once

#include <vector>

#include "compiler/plan/launch_builder.hpp"

namespace gk::plan {

/// The kernel's axes are ordered so that the last has the smallest strides, and it has no wide
/// loads. How sums are split depends on sizes alone, so results do not vary with the core count.
std::vector<Step> schedule_for_cpu(ir::Kernel kernel, LaunchBuilder builder);

}  // namespace gk::plan
