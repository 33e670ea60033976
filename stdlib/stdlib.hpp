// The standard library's source, embedded in the binary (CMake target gk_stdlib).
#pragma once

#include <cstdint>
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

/// A fn or a kernel. The files hold nothing else, so each can be parsed by itself.
struct Definition {
    std::string_view name;
    const File* file = nullptr;
    /// In the file's text: from its keyword to that of the next, or to the end.
    std::uint32_t begin = 0, end = 0;
};

/// Null if there is none. Nothing is parsed to find it. Definitions use each other without an
/// import, those that start with an underscore too; scripts don't see these.
const Definition* find(std::string_view name);

/// The fns and kernels that scripts see, in the order of their definitions.
std::vector<std::string_view> public_names();

}  // namespace gk::stdlib
