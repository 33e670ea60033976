// Where fused work came from, as a profiler shows it.
#pragma once

#include <span>
#include <string>

#include "compiler/ir/site.hpp"

namespace gk::ir {

/// The definition that a host called, or the user's that a statement of the top level did. Of
/// several, the one that was called last. Empty if there is none.
std::string called_definition(const Sites& sites, std::span<const SiteId> work);

/// The user's lines, as in "model.gk:3,5-7 layers.gk:2".
std::string spell_lines(const Sites& sites, std::span<const SiteId> work);

}  // namespace gk::ir
