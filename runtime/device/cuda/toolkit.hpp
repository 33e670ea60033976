// Finds the libraries of the CUDA toolkit that gk loads at run time.
#pragma once

#include <string>
#include <vector>

namespace gk::device::cuda {

/// The path of the library with that file name and that function, or nothing. One that the process
/// has loaded comes first, then those folders, the usual ones, and the loader's own search.
std::string find_toolkit_library(const std::string& name, const char* function,
                                 const std::vector<std::string>& first_folders);

}  // namespace gk::device::cuda
