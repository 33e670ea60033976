// The standard library's source, embedded in the binary (CMake target gk_stdlib).
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace gk::stdlib {

struct File {
    /// As in "nn.gk".
    std::string_view name;
    std::string_view text;
};

std::span<const File> files();

/// The file that defines the fn or kernel `name`, or null. Nothing is parsed to find it.
/// The files use each other's definitions without an import, those that start with an underscore
/// too; scripts don't see these. A file's constants are its own.
const File* file_defining(std::string_view name);

/// The fns and kernels that scripts see, in the order of their definitions.
std::vector<std::string_view> public_names();

}  // namespace gk::stdlib
