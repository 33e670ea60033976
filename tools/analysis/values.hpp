// The type and the shape of what stands at a place in a script.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/analysis/analysis.hpp"

namespace gk::tools {

/// Of the innermost expression or assigned name there, if the checker came to it. Within a
/// definition that has all its annotations, sizes are in their terms, as in "f32[n - 2, 3]". Within
/// any other they are those of its latest call. A size that only a run would show is "_".
std::optional<check::Typed> value_at(const Analysis& analysis, std::uint32_t offset);

}  // namespace gk::tools
