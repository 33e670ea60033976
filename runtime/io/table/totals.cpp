#include "runtime/io/table/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/io/io.hpp"
#include "runtime/io/table/cells.hpp"

namespace gk::io {
namespace {

bool is_label(std::string_view cell) {
    constexpr std::size_t longest = 15;
    constexpr std::array<std::string_view, 9> words{
        "sum",    "sum:",           "all",    "grand total", "summe",
        "gesamt", "gesamtergebnis", "totaal", "somme"};
    if (cell.size() > longest || cell.empty() || cell[0] < 'A') return false;
    const std::string word = lower_case(cell);
    return (word.starts_with("total") && (word.size() < 12 || word[5] == ' ')) ||
           std::ranges::find(words, word) != words.end();
}

}  // namespace

void TotalWatch::see(const Row& row, double value) {
    // A spreadsheet adds the numbers before it rounds them for the file.
    constexpr double rounding = 1e-3;
    const bool is_sum = std::isnan(value) || std::abs(sum_ - value) < rounding * std::abs(sum_);
    line_ = ++rows_ > 2 && is_sum && std::ranges::any_of(row.cells, is_label) ? row.line : 0;
    sum_ += std::isnan(value) ? 0 : value;
}

void TotalWatch::finish() const {
    if (line_ == 0) return;
    throw Error(fmt::format(
        "row {} is the total of those above it; delete it, or its label to load it as data",
        line_));
}

}  // namespace gk::io
