// What a table's first rows say of all of it. Where two readings would give different numbers, it
// is refused.
#pragma once

#include <string>
#include <vector>

#include "runtime/io/table/sample.hpp"

namespace gk::io {

/// What the sampled cells of a column hold.
struct ColumnFacts {
    std::uint16_t numbers = 0;
    std::uint16_t years = 0;  ///< of the numbers
    std::uint16_t texts = 0;
    std::uint16_t missing = 0;
    char group_mark = 0;  ///< that some cell surely has

    [[nodiscard]] bool is_numeric() const { return numbers > texts; }
};

struct Layout {
    char separator = ',';
    std::size_t first_line = 1;  ///< no data is above it
    bool has_header_row = false;
    /// One for each column, or none without a header. They are in the file's encoding.
    std::vector<std::string> names;
    std::vector<ColumnFacts> columns;
    /// The last column is nameless and empty, as where each row ends in a separator.
    bool ends_in_separator = false;
    /// The decimal mark that need not be doubted in 1.234 or 1,234, or 0 where both must be.
    char trusted_mark = 0;

    [[nodiscard]] std::size_t width() const { return columns.size(); }
    /// The column that is asked for, or nothing for all of them.
    [[nodiscard]] std::optional<std::size_t> column(const Selector& wanted) const;
    /// As in "row 3, column 'b' holds 'many'".
    [[nodiscard]] std::string place(const Row& row, std::size_t column) const;
};

Layout find_layout(Sample sample, const LoadOptions& options);

/// Whether a row that starts with '#' is shaped as data is. It is data in a table with labels.
bool could_be_data(const Row& hashed, std::size_t width);

/// A table without cells is saved as this comment, with its rows and columns.
inline constexpr const char* empty_table_note = "# an empty table of ";

}  // namespace gk::io
