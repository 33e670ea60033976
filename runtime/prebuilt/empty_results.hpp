// A stored plan is made for arrays that have elements. But a mask may select nothing and a slice
// may be empty, and with no compiler at hand there is then no plan. Where that leaves the launches
// nothing to write, none is needed.
#pragma once

#include <optional>
#include <span>

#include "runtime/executable/plan.hpp"

namespace gk::prebuilt {

/// The plan without its launches, for inputs like these. Nothing unless all the results that those
/// would write are empty, and the guards refuse the inputs for nothing but an empty axis.
std::optional<executable::Plan> for_empty_results(const executable::Plan& plan,
                                                  std::span<const ir::InputFacts> inputs);

}  // namespace gk::prebuilt
