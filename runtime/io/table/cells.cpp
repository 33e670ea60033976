#include "runtime/io/table/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>

#include "runtime/io/table/lines.hpp"
#include "runtime/io/table/rows.hpp"

namespace gk::io {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";

bool parse_plain(Number& number) {
    const char* const end = number.plain.data() + number.plain.size();
    return !number.plain.empty() &&
           fast_float::from_chars(number.plain.data(), end, number.value).ptr == end;
}

bool is_first_group(std::string_view text) {
    return text.size() <= 3 && is_digits(text) && text[0] != '0';
}

bool could_be_grouped(std::string_view plain, std::size_t mark) {
    const std::size_t sign = plain.starts_with('-') ? 1 : 0;
    return plain.size() == mark + 4 && is_digits(plain.substr(mark + 1)) &&
           is_first_group(plain.substr(sign, mark - sign));
}

/// Appends the digits before the decimal mark, if they are plain or rightly grouped in threes.
bool append_whole_part(std::string_view text, Number& number, std::string& plain) {
    // Apostrophes are Swiss, and the spaces, which may be narrow or no-break ones, French.
    constexpr std::array<std::string_view, 9> marks{".",      ",",    "'",      "\u2019", "\x92",
                                                    "\u00A0", "\xA0", "\u202F", " "};
    const std::string_view first = text.substr(0, text.find_first_not_of(digits));
    plain += first;
    text.remove_prefix(first.size());
    if (text.empty()) return true;
    const std::string_view mark = text.substr(0, text.find_first_of(digits));
    if (!is_first_group(first) || std::ranges::find(marks, mark) == marks.end()) return false;
    for (; !text.empty(); text.remove_prefix(mark.size() + 3)) {
        if (text.size() < mark.size() + 3 || !text.starts_with(mark) ||
            !is_digits(text.substr(mark.size(), 3)))
            return false;
        plain += text.substr(mark.size(), 3);
    }
    number.group_mark = mark[0];
    if (mark == "." || mark == ",") number.decimal_mark = mark == "." ? ',' : '.';
    return true;
}

/// Writes into `plain` what C would, if the cell is a number at all.
bool respell(std::string_view cell, Number& number, std::string& plain) {
    constexpr std::string_view minus_sign = "\u2212";
    plain = cell.starts_with(minus_sign) || cell.starts_with('-') ? "-" : "";
    if (cell.starts_with(minus_sign)) {
        cell.remove_prefix(minus_sign.size());
    } else if (cell.starts_with('-') || cell.starts_with('+')) {
        cell.remove_prefix(1);
    }
    if (cell.empty() || cell[0] == '-') return false;
    if (cell[0] >= 'A') {
        const std::string word = lower_case(cell);
        const bool is_bool = plain.empty() && (word == "true" || word == "false");
        plain += !is_bool ? word : word == "true" ? "1" : "0";
        return true;
    }
    const std::string_view mantissa = cell.substr(0, cell.find_first_of("eEdD"));
    std::size_t mark = mantissa.find_last_of(".,");
    if (mark != nowhere && mantissa.find(mantissa[mark]) != mark) mark = nowhere;
    if (!append_whole_part(mantissa.substr(0, mark), number, plain)) return false;
    if (mark != nowhere) {
        number.decimal_mark = mantissa[mark];
        (plain += '.') += mantissa.substr(mark + 1);
    }
    if (mantissa.size() == cell.size()) return true;
    const std::string_view exponent = cell.substr(mantissa.size() + 1);
    (plain += 'e') += exponent;
    // Fortran writes 1.5D+00, and 12D4 is a code.
    const char letter = cell[mantissa.size()];
    return letter == 'e' || letter == 'E' || mark != nowhere || !is_digits(exponent);
}

bool is_formula(std::string_view text) {
    return text.find_first_of("\t\r") == 0 || trimmed(text).find_first_of("=+-@") == 0;
}

/// Whether it is apostrophes, and then what one of them could be a mark for.
bool has_mark(std::string_view cell) {
    const std::size_t count = std::min(cell.find_first_not_of('\''), cell.size());
    return count > 0 && (is_formula(cell.substr(count)) || !is_text(cell.substr(count)));
}

}  // namespace

bool is_missing(std::string_view cell) {
    // #NV is the #N/A of a German spreadsheet.
    constexpr std::array<std::string_view, 8> words{"",     "NA",  "N/A",  "n/a",
                                                    "#N/A", "#NV", "NULL", "null"};
    return std::ranges::find(words, cell) != words.end();
}

std::optional<Number> parse_number(std::string_view cell, std::string& spare) {
    Number number{.plain = cell};
    if (!parse_plain(number)) {
        if (!respell(cell, number, spare)) return std::nullopt;
        number.plain = spare;
        if (!parse_plain(number)) return std::nullopt;
    }
    if (const std::size_t point = number.plain.find('.'); point != nowhere) {
        if (number.decimal_mark == 0) number.decimal_mark = '.';
        number.could_be_grouped = number.group_mark == 0 && could_be_grouped(number.plain, point);
    }
    return number;
}

bool is_number(std::string_view cell) {
    std::string spare;
    return parse_number(cell, spare).has_value();
}

bool is_text(std::string_view cell) { return !is_missing(cell) && !is_number(cell); }

bool is_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::string marked(const std::string& text, bool among_numbers) {
    const bool needs_mark =
        among_numbers || is_formula(text) || has_mark(text) || (!text.empty() && is_missing(text));
    return needs_mark ? '\'' + text : text;
}

std::string_view unmarked(std::string_view cell) { return cell.substr(has_mark(cell) ? 1 : 0); }

std::string with_single_quotes(std::string cell) {
    for (std::size_t at = 0; (at = cell.find("\"\"", at)) != nowhere; ++at) cell.erase(at, 1);
    return cell;
}

bool is_year(std::string_view cell) {
    return cell.size() == 4 && is_digits(cell) && cell >= "1800" && cell <= "2200";
}

bool numbers_count(std::span<const std::string_view> cells, int first, int step) {
    int next = first;
    for (const std::string_view cell : cells) {
        if (!is_number(cell)) continue;
        if (cell != std::to_string(next)) return false;
        next += step;
    }
    return next != first;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (std::size_t i = 0; i < lower.size(); ++i) {
        const auto c = static_cast<unsigned char>(lower[i]);
        const bool is_latin1_capital = i > 0 && lower[i - 1] == '\xC3' && c >= 0x80 && c <= 0x9E;
        if ((c >= 'A' && c <= 'Z') || is_latin1_capital) lower[i] = static_cast<char>(c + 0x20);
    }
    return lower;
}

// A name beyond ASCII has a spelling in UTF-8 and one in Windows-1252, and either finds it.
std::vector<std::size_t> cells_named(std::span<const std::string_view> cells,
                                     std::string_view name) {
    name = trimmed(name);
    const std::string lower_name = lower_case(name);
    std::optional<Decoder> windows;
    if (std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0; }))
        windows.emplace("WINDOWS-1252");
    std::vector<std::size_t> exact;
    std::vector<std::size_t> near;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        std::string_view rest = cells[i];
        std::string other = windows ? windows->decode(rest) : "";
        if (!rest.empty()) other = cells[i];
        if (cells[i] == name || other == name) exact.push_back(i);
        if (lower_case(cells[i]) == lower_name || lower_case(other) == lower_name)
            near.push_back(i);
    }
    return exact.empty() ? near : exact;
}

}  // namespace gk::io
