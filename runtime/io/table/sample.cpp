#include "runtime/io/table/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "runtime/io/table/cells.hpp"

namespace gk::io {
namespace {

/// Excel reads a first line such as "sep=;" as the name of the separator.
std::optional<char> declared_separator(std::string_view text) {
    if (!text.starts_with("sep=") || text.find('\n') != 5) return std::nullopt;
    return text[4];
}

/// A semicolon may stand in a text cell of each row, and then only commas part the header too.
Sample or_by_commas(Sample sample, std::string_view text, const Selector& wanted) {
    if (sample.rows.empty() || sample.rows[0].cells.size() > 1) return sample;
    Sample other(text, ',');
    if (other.rows.empty() || other.width == 1 || !other.is_even() || has_number(other.rows[0]))
        return sample;
    if (!std::holds_alternative<std::string>(wanted) &&
        std::none_of(sample.rows.begin() + 1, sample.rows.end(), has_text)) {
        throw Error(fmt::format(
            "row {} could be a header with commas, or a title above cells with semicolons; load a "
            "column by its name, or delete the title",
            sample.rows[0].line));
    }
    return other;
}

/// The commas of "1,5 2,5" are decimal marks, and one in a quoted name is text.
Sample or_by_spaces(Sample sample, std::string_view text) {
    if (sample.texts == 0 && sample.numbers > 0) return sample;
    Sample other(text, ' ');
    const bool has_less_text = other.texts < sample.texts + (sample.is_even() ? 0 : 1);
    const bool fits_better =
        sample.numbers == 0 ? other.numbers > 0 : other.numbers >= sample.numbers && has_less_text;
    return other.width > 1 && other.is_even() && fits_better ? std::move(other) : std::move(sample);
}

/// Whether the wanted name stands alone above such as "1,5", and those do not number R's rows.
bool is_one_named_column(const Sample& sample, const Selector& wanted) {
    const auto* name = std::get_if<std::string>(&wanted);
    if (name == nullptr || sample.rows.empty() || sample.rows[0].cells.size() > 1 ||
        cells_named(sample.rows[0].cells, *name).empty())
        return false;
    std::vector<std::string_view> firsts;
    for (const Row& row : std::span(sample.rows).subspan(1)) {
        if (is_text(trimmed(row.text))) return false;
        firsts.push_back(row.cells[0]);
    }
    return !numbers_count(firsts, 1);
}

/// Spaces also part the words of one name or label, so they need numbers to show for it.
bool spaces_separate(const Sample& sample, const Selector& wanted) {
    if (sample.numbers > 0 || sample.rows.empty()) return true;
    const auto* name = std::get_if<std::string>(&wanted);
    return sample.rows.size() == 1 &&
           (name == nullptr || cells_named({&sample.rows[0].text, 1}, *name).empty());
}

}  // namespace

bool has_number(const Row& row) { return std::ranges::any_of(row.cells, is_number); }
bool has_text(const Row& row) { return std::ranges::any_of(row.cells, is_text); }
bool is_words(const Row& row) { return has_text(row) && !has_number(row); }

Sample::Sample(std::string_view text, char separator) : separator(separator) {
    RowReader reader(text, separator);
    Entry row;
    if (declared_separator(text)) reader = {text.substr(text.find('\n') + 1), separator, 2};
    std::map<std::size_t, std::size_t> votes;
    const auto vote = [&](const Row& voter) {
        // Rows with numbers outvote titles, and among equals the earlier wins.
        std::size_t& count = votes[voter.cells.size()];
        count += has_number(voter) ? most_rows : 1;
        if (count > votes[width]) width = voter.cells.size();
    };
    while (rows.size() < most_rows && reader.next(row)) {
        if (row.kind == Row::Kind::hashed && rows.empty()) hashed.push_back(row);
        if (row.kind == Row::Kind::hashed && !rows.empty()) ++hashed_below;
        if (row.kind == Row::Kind::plain) vote(rows.emplace_back(row));
        row.follows_gap = row.kind == Row::Kind::empty;
    }
    if (rows.size() < most_rows && !reader.rest().empty()) open_quote = reader;
    // Where every row starts with '#', those with a label such as #1001 may be the table.
    for (const Row& label : hashed) {
        if (rows.empty() && !label.cells[0].starts_with("# ") && label.cells[0] != "#") vote(label);
    }
    for (const Row& counted : rows) {
        if (!has_number(counted)) continue;
        for (const std::string_view cell : counted.cells) {
            if (is_missing(cell)) continue;
            ++(is_number(cell) && cell.find(' ') == std::string_view::npos ? numbers : texts);
        }
    }
}

bool Sample::is_even() const {
    return std::ranges::all_of(rows, [&](const Row& row) { return row.cells.size() == width; });
}

Sample best_sample(std::string_view text, bool is_whole, const Selector& wanted) {
    if (const std::optional<char> separator = declared_separator(text)) return {text, *separator};
    std::optional<RowReader> open_quote;
    for (const char separator : {'\t', ';', ',', '|', ' '}) {
        Sample sample(text, separator);
        if (sample.open_quote && is_whole) {
            open_quote = sample.open_quote;
        } else if (sample.width > 1 && (separator != ' ' || spaces_separate(sample, wanted))) {
            if (separator == ';') return or_by_commas(std::move(sample), text, wanted);
            if (separator == ',' && is_one_named_column(sample, wanted)) break;
            if (separator == ',') return or_by_spaces(std::move(sample), text);
            return sample;
        }
    }
    if (open_quote) refuse_open_quote(*open_quote);
    return {text, '\t'};
}

}  // namespace gk::io
