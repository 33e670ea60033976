// Stepping through UTF-8 text by character.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace gk::dsl {

inline bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0) != 0x80;
}

inline std::size_t count_characters(std::string_view text) {
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

/// The offset of the character with this index, or the text's size if it has fewer.
inline std::size_t offset_of_character(std::string_view text, std::size_t index) {
    for (std::size_t offset = 0; offset < text.size(); ++offset) {
        if (starts_character(text[offset]) && index-- == 0) return offset;
    }
    return text.size();
}

}  // namespace gk::dsl
