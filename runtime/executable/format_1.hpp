// The migration from format 1, which release 0.1 wrote.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace gk::executable {

/// The same call as a document of format 2. Throws `Unreadable`.
nlohmann::json migrate_format_1(std::string_view bytes);

}  // namespace gk::executable
