// A table's text as rows of cells.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gk::io {

/// UTF-8 with LF line ends, from UTF-8, UTF-16 or Windows-1252 with any.
std::string normalise_text(std::string bytes);

/// Without the spaces around it, no-break ones included.
std::string_view trimmed(std::string_view text);

struct Row {
    std::size_t line = 0;                 ///< from 1
    std::vector<std::string_view> cells;  ///< trimmed, and without their quotes
    bool is_comment = false;              ///< its first cell has lost the '#'
    bool starts_with_hash = false;        ///< as "#1001" does, which may be a label or a comment
    bool follows_gap = false;
};

class RowReader {
public:
    /// The separator ' ' stands for any run of spaces and tabs.
    RowReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    /// Skips rows that hold nothing. Returns false at the end, and throws for an open quote.
    bool next(Row& row);

private:
    bool read_cells(Row& row);
    void skip_blanks();

    std::string_view rest_;
    char separator_;
    std::size_t line_ = 1;
};

bool is_missing(std::string_view cell);
/// The cell's value, if all of it is a number with that decimal mark.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

}  // namespace gk::io
