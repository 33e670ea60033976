// How long a plan's buffers and host scalars are needed.
#pragma once

#include <vector>

#include "compiler/plan/plan.hpp"

namespace gk::plan {

/// Allocates each buffer just before its first use, and releases it right after its last.
void add_lifetimes(Plan& plan);
/// Fills in `Buffer::may_replace`. Takes the kernel of the plan's last step, as it was before
/// scheduling, which overwrites nothing.
void note_replaceable_inputs(Plan& plan, const ir::Kernel& kernel);
std::vector<ir::ExprId> expressions_used(const Plan& plan);

}  // namespace gk::plan
