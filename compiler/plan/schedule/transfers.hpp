// How much of each buffer a launch moves, for `gk emit` and `--profile`.
#pragma once

#include <vector>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// The launch is the kernel's. Each pass counts the elements that its accesses can reach, and no
/// more than the buffer has, since the caches serve the rest. Scratch memory counts whole.
std::vector<Transfer> transfers_of(const ir::Kernel& kernel, const Launch& launch,
                                   const Target& target);

}  // namespace gk::plan
