#include "runtime/io/table_rows.hpp"

#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <memory>

#include "runtime/io/io.hpp"

namespace gk::io {
namespace {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == reinterpret_cast<iconv_t>(-1)) return std::nullopt;
    const std::unique_ptr<void, int (*)(iconv_t)> owner(converter, iconv_close);
    std::string text(3 * bytes.size(), '\0');
    char* in = const_cast<char*>(bytes.data());
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1))
        return std::nullopt;
    text.resize(text.size() - out_left);
    return text;
}

}  // namespace

std::string normalise_text(std::string bytes) {
    if (bytes.starts_with("PK\3\4"))
        throw Error("it is a zip archive, such as .xlsx; save it as CSV");
    if (std::ranges::any_of(bytes, [](char c) { return static_cast<unsigned char>(c) >= 0x80; })) {
        const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
        std::optional<std::string> text = to_utf8(bytes, is_utf16 ? "UTF-16" : "UTF-8");
        if (!text && !is_utf16) text = to_utf8(bytes, "WINDOWS-1252");
        if (!text) throw Error("its text is not UTF-8, UTF-16 or Windows-1252");
        bytes = std::move(*text);
    }
    if (bytes.find('\0') != std::string::npos)
        throw Error(
            "it holds zero bytes, so it is not text, or it is UTF-16 without a byte-order mark");
    std::size_t kept = 0;
    for (std::size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
        if (bytes[i] != '\r' || bytes[i + 1] != '\n')
            bytes[kept++] = bytes[i] == '\r' ? '\n' : bytes[i];
    }
    // Some Windows programs end a file with Ctrl-Z.
    bytes.resize(kept > 0 && bytes[kept - 1] == '\x1A' ? kept - 1 : kept);
    return bytes;
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view no_break_space = "\u00A0";
    while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(no_break_space))
        text.remove_prefix(text[0] == '\xC2' ? 2 : 1);
    while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break_space))
        text.remove_suffix(text.back() == '\xA0' ? 2 : 1);
    return text;
}

void RowReader::skip_blanks() {
    while (rest_.starts_with(' ') || (rest_.starts_with('\t') && separator_ != '\t'))
        rest_.remove_prefix(1);
}

/// Returns whether the row has a quoted cell, which counts as something even if it is empty.
bool RowReader::read_cells(Row& row) {
    bool has_quotes = false;
    const auto ends_cell = [&](char c) {
        return c == '\n' || c == separator_ || (separator_ == ' ' && c == '\t');
    };
    while (true) {
        skip_blanks();
        if (separator_ == ' ' && (rest_.empty() || rest_[0] == '\n')) break;
        std::size_t close = 0;
        if (rest_.starts_with('"') && !row.is_comment) {
            for (close = rest_.find('"', 1);
                 close != std::string_view::npos && rest_.substr(close).starts_with("\"\"");)
                close = rest_.find('"', close + 2);
            if (close == std::string_view::npos)
                throw Error(fmt::format("the quote that opens in row {} is never closed", line_));
            line_ += std::count(rest_.begin(), rest_.begin() + close, '\n');
            has_quotes = true;
        }
        const std::size_t end =
            std::find_if(rest_.begin() + close, rest_.end(), ends_cell) - rest_.begin();
        const std::string_view cell = trimmed(rest_.substr(0, end));
        row.cells.push_back(
            close > 0 && cell.size() == close + 1 ? trimmed(cell.substr(1, close - 1)) : cell);
        rest_.remove_prefix(end);
        if (rest_.empty() || rest_[0] == '\n') break;
        rest_.remove_prefix(1);
    }
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    ++line_;
    return has_quotes;
}

bool RowReader::next(Row& row) {
    for (row.follows_gap = false; !rest_.empty(); row.follows_gap = true) {
        row.line = line_;
        row.cells.clear();
        skip_blanks();
        // A spreadsheet's #N/A or #DIV/0! is a cell, and so is a lone # that heads a column.
        const std::string_view first = rest_.substr(0, rest_.find_first_of("\n\t,; "));
        const bool is_cell =
            first.find_first_of("/!?") != std::string_view::npos ||
            (first == "#" && separator_ != ' ' && rest_.substr(1).starts_with(separator_));
        const bool is_marked = rest_.starts_with('#') && (!is_cell || first.starts_with("#!"));
        row.starts_with_hash = is_marked && first.size() > 1 && separator_ != ' ';
        row.is_comment = is_marked && !row.starts_with_hash;
        rest_.remove_prefix(row.is_comment ? 1 : 0);
        const bool has_quotes = read_cells(row);
        if ((has_quotes && row.cells.size() == 1) ||
            !std::ranges::all_of(row.cells, &std::string_view::empty))
            return true;
    }
    return false;
}

bool is_missing(std::string_view cell) { return cell.empty() || cell == "NA"; }

std::optional<double> parse_number(std::string_view cell, char decimal_mark) {
    constexpr std::string_view minus_sign = "\u2212";
    const bool negated = cell.starts_with(minus_sign);
    if (negated || cell.starts_with('+')) {
        cell.remove_prefix(negated ? minus_sign.size() : 1);
        if (cell.starts_with('-')) return std::nullopt;
    }
    double value = 0;
    const char* const end = cell.data() + cell.size();
    const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
    if (cell.empty() ||
        fast_float::from_chars_advanced(cell.data(), end, value, options).ptr != end)
        return std::nullopt;
    return negated ? -value : value;
}

}  // namespace gk::io
