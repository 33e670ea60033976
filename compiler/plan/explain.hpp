// A plan in words: its launches, the lines fused into each, their schedules and their traffic.
#pragma once

#include <span>
#include <string>

#include "compiler/plan/plan.hpp"

namespace gk::plan {

/// `values` are those of the plan's tape for some call.
std::string explain(const Plan& plan, std::span<const std::uint64_t> values,
                    const ir::Sites& sites);

/// As in "12 MB".
std::string in_units(std::uint64_t bytes);

}  // namespace gk::plan
