// A plan as the module cache's folder holds it, so that a later process need not make it again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/executable/plan.hpp"
#include "runtime/executable/unreadable.hpp"

namespace gk::executable {

struct CachedPlan {
    Plan plan;
    std::vector<std::string> sources;  ///< of each launch, in order
};

/// Only the same version of gk can read these bytes, so they are no format that it must keep.
std::string encode(CachedPlan plan);
/// Throws `Unreadable`.
CachedPlan decode_cached_plan(std::string_view bytes);

}  // namespace gk::executable
