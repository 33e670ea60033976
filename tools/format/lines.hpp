// Lays a clause's words over lines. The author's breaks stay, and a line that is too long gets
// more.
#pragma once

#include "tools/format/page.hpp"

namespace gk::tools {

/// Writes the clause up to and with its `{`, from where the page stands. `indent` is that of its
/// statement.
void write_words(const Outline& outline, const Clause& clause, std::size_t indent, Page& page);

}  // namespace gk::tools
