// A kernel that reduces each row and then goes over it again can be made two: one that reduces, and
// an elementwise one. Each can then go through memory in an order of its own.
#pragma once

#include <optional>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

struct PassesApart {
    ir::Kernel reducing, elementwise;
};

/// Adds buffers for what the first hands to the second, whose axes end with `last`. Nothing unless
/// the kernel has just those two passes, and only stores.
std::optional<PassesApart> with_passes_apart(const ir::Kernel& kernel, const ir::Axis& last,
                                             const Target& target);

}  // namespace gk::plan
