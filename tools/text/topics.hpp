// Help for what is not a function: keywords, element types, and the language's main ideas.
#pragma once

#include <span>
#include <string_view>

namespace gk::tools {

struct Topic {
    /// All that lead to it, with spaces between them. The first is its title.
    std::string_view words;
    std::string_view example;  ///< a whole script
    std::string_view text;

    [[nodiscard]] std::string_view title() const { return words.substr(0, words.find(' ')); }
};

std::span<const Topic> topics();
/// Null if the word leads to none.
const Topic* find_topic(std::string_view word);

}  // namespace gk::tools
