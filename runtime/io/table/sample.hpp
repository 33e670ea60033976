// A table's first rows, under the separator that fits them.
#pragma once

#include <optional>

#include "runtime/io/io.hpp"
#include "runtime/io/table/rows.hpp"

namespace gk::io {

bool has_number(const Row& row);
bool has_text(const Row& row);
/// Whether it has text and no number.
bool is_words(const Row& row);

struct Sample {
    struct Entry : Row {
        bool follows_gap = false;
    };

    /// Enough to outvote any titles, and few enough to try every separator on.
    static constexpr std::size_t most_rows = 200;

    /// The cells point into `text`.
    Sample(std::string_view text, char separator);

    [[nodiscard]] bool is_even() const;

    char separator;
    std::vector<Entry> rows;       ///< the plain ones
    std::vector<Entry> hashed;     ///< those above the first of `rows`
    std::size_t hashed_below = 0;  ///< the number of the others
    std::size_t width = 0;         ///< that most rows have
    /// Of the cells in rows that have a number.
    std::size_t numbers = 0;
    std::size_t texts = 0;
    /// Stands at the row, if the sample ended at a quote that does not close within the text.
    std::optional<RowReader> open_quote;
};

/// `is_whole` says that nothing follows `text`. Throws where two separators fit.
Sample best_sample(std::string_view text, bool is_whole, const Selector& wanted);

}  // namespace gk::io
