// What to tell about the place that the pointer rests on.
#pragma once

#include <optional>
#include <string>

#include "tools/analysis/analysis.hpp"
#include "tools/names/sight.hpp"

namespace gk::tools {

struct Hover {
    dsl::Span span;
    std::string code;  ///< a signature, an example, or a name with its type and shape
    std::string text;
};

/// Both are of the same script.
std::optional<Hover> hover_at(const Sight& sight, const Analysis& analysis, std::uint32_t offset);

}  // namespace gk::tools
