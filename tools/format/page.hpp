// The formatter's output, and the comments that go into it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "tools/text/gap.hpp"

namespace gk::tools {

inline constexpr std::size_t page_width = 100;
inline constexpr std::size_t indent_width = 4;

/// Which of a gap's empty lines are kept. Several in a row become one.
struct Blanks {
    bool first = false;    ///< before all that is in the gap
    bool between = false;  ///< between its comments
    bool last = false;     ///< before the token
};

class Page {
public:
    void write(std::string_view text) { text_ += text; }
    /// Writes the gap's comments, and starts a line for the token after it.
    void start_line(const Gap& gap, std::size_t comment_indent, std::size_t indent, Blanks kept);
    /// Where the next character goes, counted from 0.
    [[nodiscard]] std::size_t column() const;

    [[nodiscard]] std::string finish() && { return std::move(text_); }

private:
    void new_line(std::size_t indent, bool after_blank);

    std::string text_;
};

}  // namespace gk::tools
