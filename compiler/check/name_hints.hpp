// What to write for the names that people bring from NumPy, PyTorch and other languages.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gk::check {

/// For a well-known name that gk lacks. A near spelling would mislead there.
std::optional<std::string> hint_for_foreign(std::string_view name);

}  // namespace gk::check
