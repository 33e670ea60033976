// What `gk fmt` does.
#pragma once

#include <string>

#include "dsl/source.hpp"

namespace gk::tools {

/// The script in gk's one style. Only spaces, line ends and the `;` between statements change, and
/// formatting the result changes nothing. Throws a `dsl::ScriptError` if the script does not parse.
std::string format(const dsl::SourcePtr& source);

}  // namespace gk::tools
