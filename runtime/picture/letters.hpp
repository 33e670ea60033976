// Users' text as letters that are safe in any picture.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gk::picture {

/// Bytes that are not UTF-8 become U+FFFD, and control characters become spaces.
std::u32string letters_of(std::string_view text);
std::string to_utf8(std::u32string_view letters);

/// The text broken at its newlines, and wherever a line would no longer `fit`: at a space, if it
/// has one. What does not go into `most` lines gives way to an ellipsis. An empty text has no
/// lines.
std::vector<std::u32string> lines_of(std::string_view text, std::size_t most,
                                     const std::function<bool(std::u32string_view)>& fits);

}  // namespace gk::picture
