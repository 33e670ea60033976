// Which tokens have a space between them, and where a line may be broken.
#pragma once

#include <optional>
#include <vector>

#include "tools/text/outline.hpp"

namespace gk::tools {

/// What the formatter may put before a token.
struct Spacing {
    bool has_space = false;
    /// Set if a line may end there. It is lower outside brackets, and after a looser operator.
    std::optional<int> break_cost;
};

/// For each of the clause's words, and for its `{`.
std::vector<Spacing> spacing_of(const Outline& outline, const Clause& clause);

}  // namespace gk::tools
