// The user's own editor, for `:edit`.
#pragma once

#include <string>

namespace gk::cli {

/// Opens the text in $VISUAL, $EDITOR or vi, as a temporary file of that name, and gives what the
/// file holds once the editor ends. Throws if the editor fails.
std::string edit_text(const std::string& file_name, const std::string& text);

}  // namespace gk::cli
