#pragma once

#include <string>
#include <vector>

namespace gk::tools {

/// The paths of the .gk files in the folder and below it, sorted. It leaves out what is hidden,
/// what cannot be listed, and linked folders.
std::vector<std::string> scripts_in(const std::string& folder);

}  // namespace gk::tools
