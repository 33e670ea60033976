// A table's rows of data, as text: without its titles, header, comments and empty rows.
#pragma once

#include "runtime/io/table/layout.hpp"
#include "runtime/io/table/lines.hpp"

namespace gk::io {

class Table {
public:
    /// Reads the first rows. Both arguments must outlive the table.
    Table(const Reader& reader, const LoadOptions& options);

    [[nodiscard]] const Layout& layout() const { return layout_; }
    /// The text's start, until rows are read.
    [[nodiscard]] std::string_view start() const { return lines_.held(); }

    /// Shows `visit` each row, with a cell for each of the layout's columns. Returns false if a
    /// late row showed the first ones to have misled. Then the layout is corrected, and the caller
    /// must drop what it has seen and call again.
    [[nodiscard]] bool read_rows(const std::function<void(const Row&)>& visit);
    /// So that the rows can be read again.
    void rewind();

private:
    /// What has gone by in one reading.
    struct Progress {
        std::size_t rows = 0;
        std::size_t empty_rows = 0;  ///< since the last row of data
        std::size_t first_empty_line = 0;
        bool is_after_gap = false;
        bool has_inner_gap = false;
        bool has_hashed_row = false;
        bool has_text_label = false;
        bool has_number_label = false;
        bool fills_last_column = false;
    };

    void take(Row& row, Progress& progress, const std::function<void(const Row&)>& visit) const;
    void take_empty_rows(Progress& progress, const std::function<void(const Row&)>& visit) const;
    void refuse_note(const Row& row, const Progress& progress) const;

    const Reader& reader_;
    const LoadOptions& options_;
    Lines lines_;
    Layout layout_;
    /// Among labels, "#1001,10" is a row like the others. Among numbers, it is commented out.
    bool hashed_rows_are_data_ = false;
};

}  // namespace gk::io
