// Lines of text as rows of cells.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gk::io {

/// Without the spaces around it, no-break ones included.
std::string_view trimmed(std::string_view text);

struct Row {
    enum class Kind : std::uint8_t {
        plain,
        hashed,  ///< starts with '#', as a comment does and a label may
        empty,   ///< a blank line, or separators alone
    };

    Kind kind = Kind::plain;
    std::size_t line = 0;  ///< from 1
    std::string_view text;
    std::vector<std::string_view> cells;  ///< trimmed, and without their quotes
    std::size_t quoted_cells = 0;
};

class RowReader {
public:
    /// The separator ' ' stands for any run of spaces and tabs.
    RowReader(std::string_view text, char separator, std::size_t first_line = 1)
        : rest_(text), separator_(separator), line_(first_line) {}

    /// Returns false at the text's end, and at a row whose quote does not close within it.
    bool next(Row& row);

    [[nodiscard]] std::string_view rest() const { return rest_; }
    /// The line on which the rest starts.
    [[nodiscard]] std::size_t line() const { return line_; }

private:
    [[nodiscard]] std::string_view without_blanks(std::string_view text) const;
    [[nodiscard]] std::size_t cell_end(std::string_view text, std::size_t from) const;
    [[nodiscard]] bool is_hashed(std::string_view text) const;

    std::string_view rest_;
    char separator_;
    std::size_t line_;
};

/// The error for the rest of a whole text, of which `next` could make no row.
[[noreturn]] void refuse_open_quote(const RowReader& reader);

}  // namespace gk::io
