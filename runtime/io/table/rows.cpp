#include "runtime/io/table/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/io/io.hpp"

namespace gk::io {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Where the quote that starts `text` closes. A doubled one stands for itself.
std::size_t closing_quote(std::string_view text) {
    std::size_t close = text.find('"', 1);
    while (close != nowhere && text.substr(close).starts_with("\"\""))
        close = text.find('"', close + 2);
    return close;
}

}  // namespace

// A no-break space is C2 A0 in UTF-8, and A0 in the 8-bit code pages. After any other byte above
// ASCII, A0 may be the end of a letter.
std::string_view trimmed(std::string_view text) {
    const auto is_graphic = [](char c) { return c > ' ' && c <= '~'; };
    if (text.empty() || (is_graphic(text.front()) && is_graphic(text.back()))) return text;
    const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\xA0'; };
    while (!text.empty() && (is_space(text[0]) || text.starts_with("\u00A0")))
        text.remove_prefix(1);
    while (text.size() > 1 && is_space(text.back())) {
        if (text.ends_with("\u00A0")) {
            text.remove_suffix(1);
        } else if (text.back() == '\xA0' && (text[text.size() - 2] & 0x80) != 0) {
            break;
        }
        text.remove_suffix(1);
    }
    return text;
}

std::string_view RowReader::without_blanks(std::string_view text) const {
    while (text.starts_with(' ') || (text.starts_with('\t') && separator_ != '\t'))
        text.remove_prefix(1);
    return text;
}

std::size_t RowReader::cell_end(std::string_view text, std::size_t from) const {
    const char other = separator_ == ' ' ? '\t' : separator_;
    while (from < text.size() && text[from] != '\n' && text[from] != separator_ &&
           text[from] != other)
        ++from;
    return from;
}

/// A spreadsheet's #N/A, #NV or #DIV/0! is a cell, and so is a lone # that heads a column.
bool RowReader::is_hashed(std::string_view text) const {
    if (!text.starts_with('#')) return false;
    const std::string_view word = text.substr(0, text.find_first_of("\n\t,;| "));
    if (word == "#") return separator_ == ' ' || !text.substr(1).starts_with(separator_);
    return word.starts_with("#!") || (word != "#NV" && word.find_first_of("/!?") == nowhere);
}

bool RowReader::next(Row& row) {
    if (rest_.empty()) return false;
    std::string_view text = without_blanks(rest_);
    const bool is_marked = is_hashed(text);
    // A stray quote in a comment must not swallow the rows below.
    const bool is_prose = is_marked && (separator_ == ' ' || text.starts_with("# "));
    if (is_prose) text = text.substr(0, text.find('\n'));
    std::size_t lines = 1;
    bool is_filled = false;
    row.cells.clear();
    row.quoted_cells = 0;
    while (separator_ != ' ' || (!text.empty() && text[0] != '\n')) {
        std::size_t close = text.starts_with('"') ? closing_quote(text) : 0;
        if (close == nowhere && !is_prose) return false;
        if (close == nowhere) close = 0;
        const std::size_t end = cell_end(text, close);
        std::string_view cell = trimmed({text.data(), end});
        if (close > 0) {
            lines += std::ranges::count(cell, '\n');
            ++row.quoted_cells;
            if (cell.size() == close + 1) cell = trimmed(cell.substr(1, close - 1));
        }
        row.cells.push_back(cell);
        is_filled = is_filled || !cell.empty();
        text.remove_prefix(end);
        if (text.empty() || text[0] == '\n') break;
        text = without_blanks(text.substr(1));
    }
    // A lone "" is how a missing value is written in a table of one column.
    is_filled = is_filled || (row.cells.size() == 1 && row.quoted_cells == 1);
    row.kind = is_marked ? Row::Kind::hashed : is_filled ? Row::Kind::plain : Row::Kind::empty;
    row.line = line_;
    row.text = {rest_.data(), text.data()};
    rest_.remove_prefix(std::min(row.text.size() + 1, rest_.size()));
    line_ += lines;
    return true;
}

void refuse_open_quote(const RowReader& reader) {
    throw Error(fmt::format("the quote that opens in row {} is never closed", reader.line()));
}

}  // namespace gk::io
