#include "runtime/io/table/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/io/table/cells.hpp"

namespace gk::io {
namespace {

Layout read_layout(Lines& lines, const LoadOptions& options) {
    // A title, a header and a few rows to compare them with, however long they are.
    constexpr std::size_t fewest_rows = 8;
    while (true) {
        lines.advance(0);
        Sample sample = best_sample(lines.held(), lines.is_at_end(), options.part);
        // Below a header, every row may start with a label such as #1001.
        const bool has_labels = sample.width > 1 && sample.hashed_below >= Sample::most_rows;
        if (lines.is_at_end() || sample.rows.size() >= fewest_rows || has_labels)
            return find_layout(std::move(sample), options);
    }
}

}  // namespace

Table::Table(const Reader& reader, const LoadOptions& options)
    : reader_(reader),
      options_(options),
      lines_(reader),
      layout_(read_layout(lines_, options)),
      hashed_rows_are_data_(layout_.columns[0].texts > 0 || layout_.columns[0].numbers == 0) {}

bool Table::read_rows(const std::function<void(const Row&)>& visit) {
    Progress progress;
    Row row;
    for (std::size_t line = 1;;) {
        RowReader rows(lines_.held(), layout_.separator, line);
        while (rows.next(row)) {
            if (row.line >= layout_.first_line) take(row, progress, visit);
        }
        if (lines_.is_at_end() && rows.rest().empty()) break;
        if (lines_.is_at_end()) refuse_open_quote(rows);
        line = rows.line();
        lines_.advance(lines_.held().size() - rows.rest().size());
    }
    const bool has_labels = progress.has_text_label || !progress.has_number_label;
    const bool mistook_hashes =
        std::exchange(hashed_rows_are_data_, has_labels) != has_labels && progress.has_hashed_row;
    const bool mistook_last_column = layout_.ends_in_separator && progress.fills_last_column;
    if (mistook_last_column) layout_.ends_in_separator = false;
    if (!mistook_hashes && !(mistook_last_column && options_.part.index() == 0)) return true;
    rewind();
    return false;
}

void Table::rewind() {
    reader_.seek(0);
    lines_ = Lines(reader_);
}

void Table::take(Row& row, Progress& progress, const std::function<void(const Row&)>& visit) const {
    const std::size_t width = layout_.width();
    if (row.kind == Row::Kind::empty) {
        progress.is_after_gap = progress.rows > 0;
        const bool is_within = progress.rows > 0 || (width == 1 && layout_.has_header_row);
        if (is_within && (width == 1 || row.cells.size() > 1) && progress.empty_rows++ == 0)
            progress.first_empty_line = row.line;
        return;
    }
    while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
    if (row.kind == Row::Kind::hashed) {
        if (!could_be_data(row, width)) return;
        progress.has_hashed_row = true;
        if (!hashed_rows_are_data_) return;
    } else if (!progress.has_text_label && !is_digits(row.cells[0]) && is_text(row.cells[0])) {
        progress.has_text_label = true;
    } else if (!progress.has_number_label && !progress.has_text_label) {
        progress.has_number_label = !is_missing(row.cells[0]);
    }
    if (row.cells.size() != width) {
        throw Error(fmt::format("row {} has {} cells, and the others have {}: '{}'", row.line,
                                row.cells.size(), width, shown(row.text)));
    }
    if (row.cells.back().empty()) {
        refuse_note(row, progress);
    } else {
        progress.fills_last_column = true;
    }
    if (progress.empty_rows > 0) take_empty_rows(progress, visit);
    progress.has_inner_gap |= std::exchange(progress.is_after_gap, false);
    ++progress.rows;
    visit(row);
}

void Table::take_empty_rows(Progress& progress,
                            const std::function<void(const Row&)>& visit) const {
    if (options_.empty_rows == EmptyRows::refuse) {
        throw Error(fmt::format(
            "row {} is empty, and could be missing values or a mere gap; say which with "
            "empty_rows=\"nan\" or empty_rows=\"skip\"",
            progress.first_empty_line));
    }
    const std::size_t count = std::exchange(progress.empty_rows, 0);
    if (options_.empty_rows == EmptyRows::skip) return;
    const Row missing{.line = progress.first_empty_line,
                      .cells = std::vector<std::string_view>(layout_.width())};
    for (std::size_t i = 0; i < count; ++i) visit(missing);
}

/// A spreadsheet pads a footnote with separators, and it would add a NaN to every other column.
void Table::refuse_note(const Row& row, const Progress& progress) const {
    const bool stands_apart =
        layout_.columns[0].is_numeric() ||
        (progress.is_after_gap && !progress.has_inner_gap && progress.rows > 1);
    if (!stands_apart || !is_text(row.cells[0]) ||
        std::ranges::count(row.cells, "") + 1 != std::ssize(row.cells))
        return;
    throw Error(fmt::format(
        "row {} holds only '{}', and could be a note or a row of missing values; delete it, or "
        "write NA in its cells",
        row.line, shown(row.cells[0])));
}

}  // namespace gk::io
