// A line that starts with `+` or `-` is a statement of its own, but was surely meant to go on from
// the line above. Its value would be dropped without a word.
#pragma once

#include <cstdint>

#include "dsl/ast.hpp"

namespace gk::check {

/// Which expressions that stand as statements, outside any block, have their values shown.
enum class Shown : std::uint8_t { none, last, all };

/// Throws a script error for the first such statement whose value is not shown.
void refuse_stray_lines(const dsl::Script& script, Shown shown);

}  // namespace gk::check
