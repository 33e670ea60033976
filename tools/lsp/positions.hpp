// The protocol's ways to name a place: a URI, and a line with a column in UTF-16.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/source.hpp"

namespace gk::tools::lsp {

/// Both count from 0.
struct Position {
    std::size_t line = 0;
    std::size_t character = 0;
};

std::size_t utf16_length(std::string_view text);

Position position_of(const dsl::Source& source, std::size_t offset);
/// A position past the end of its line or of the text means that end.
std::uint32_t offset_of(const dsl::Source& source, Position position);

/// A URI that names no file, such as an unsaved buffer's, is its own path.
std::string path_of(std::string_view uri);
std::string uri_of(std::string_view path);

}  // namespace gk::tools::lsp
