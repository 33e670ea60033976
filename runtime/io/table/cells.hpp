// What a cell says: nothing, a number or text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gk::io {

struct Number {
    double value = 0;
    /// As C writes it: without groups, and with a point and an `e`.
    std::string_view plain;
    char decimal_mark = 0;  ///< '.', ',', or 0 if the cell leaves it open
    char group_mark = 0;    ///< the first byte of what parts its thousands
    /// Like 1.234 or 1,234, where the mark was read as a decimal one and might part thousands.
    bool could_be_grouped = false;
};

bool is_missing(std::string_view cell);
/// The number that all of the cell is, however a locale or Fortran writes it, or true or false. Its
/// `plain` may lie in `spare`.
std::optional<Number> parse_number(std::string_view cell, std::string& spare);
bool is_number(std::string_view cell);
bool is_text(std::string_view cell);
bool is_digits(std::string_view text);

// An apostrophe marks text that would otherwise be taken for something else, as in a spreadsheet.

/// The text, with a mark if a spreadsheet would run it, or if it would not be read back as it is.
/// Numbers get one only `among_numbers`, for other text in their column keeps them text.
std::string marked(const std::string& text, bool among_numbers = false);
/// What `marked` was given.
std::string_view unmarked(std::string_view cell);
/// With one quote for each two, as a quoted cell doubles them.
std::string with_single_quotes(std::string cell);

/// Whether the cell is a number that could name a year.
bool is_year(std::string_view cell);
/// Whether the cells' numbers are `first`, `first + step` and so on, in digits alone.
bool numbers_count(std::span<const std::string_view> cells, int first, int step = 1);

/// Of ASCII and Latin-1 letters, in UTF-8.
std::string lower_case(std::string_view text);
/// The cells that spell `name`, or else those that do so in another letter case.
std::vector<std::size_t> cells_named(std::span<const std::string_view> cells,
                                     std::string_view name);

}  // namespace gk::io
