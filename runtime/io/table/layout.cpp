#include "runtime/io/table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/io/formats.hpp"
#include "runtime/io/table/cells.hpp"

namespace gk::io {
namespace {

using Rows = std::span<const Sample::Entry>;

enum class Verdict : std::uint8_t { data, header, open };

std::vector<ColumnFacts> facts_of(Rows rows, std::size_t width) {
    std::vector<ColumnFacts> columns(width);
    std::string spare;
    for (const Row& row : rows) {
        for (std::size_t i = 0; row.cells.size() >= width && i < width; ++i) {
            const std::optional<Number> number = parse_number(row.cells[i], spare);
            ColumnFacts& facts = columns[i];
            ++(number ? facts.numbers : is_missing(row.cells[i]) ? facts.missing : facts.texts);
            if (is_year(row.cells[i])) ++facts.years;
            if (number && number->group_mark != 0) facts.group_mark = number->group_mark;
        }
    }
    return columns;
}

/// Semicolons go with decimal commas, and the other separators with points, unless cells say no.
char trusted_mark(Rows rows, char separator) {
    if (separator == ',') return '.';
    bool has_comma = false;
    bool has_sure_comma = false;
    bool has_sure_point = false;
    std::string spare;
    for (const Row& row : rows) {
        for (const std::string_view cell : row.cells) {
            const Number number = parse_number(cell, spare).value_or(Number{});
            has_comma |= number.decimal_mark == ',';
            has_sure_comma |= number.decimal_mark == ',' && !number.could_be_grouped;
            has_sure_point |= number.decimal_mark == '.' && !number.could_be_grouped;
        }
    }
    if (has_sure_point) return has_sure_comma ? '\0' : '.';
    if (has_sure_comma || separator == ';') return ',';
    return has_comma ? '\0' : '.';
}

/// Whether its numbers are years or months in turn, in either direction.
bool counts_in_turn(const Row& row) {
    const auto first = std::ranges::find_if(row.cells, is_number);
    const auto count = std::ranges::count_if(row.cells, is_number);
    if (count < 2) return false;
    if (!is_year(*first))
        return count > 2 && !is_number(row.cells[0]) && numbers_count(row.cells, 1);
    if (std::ranges::count_if(row.cells, is_year) < count) return false;
    const int year = std::stoi(std::string(*first));
    return numbers_count(row.cells, year) || numbers_count(row.cells, year, -1);
}

/// pandas names columns 0, 1, 2, and people name them by years.
bool numbers_look_like_names(const Row& row, Rows below, std::span<const ColumnFacts> columns) {
    if (numbers_count(row.cells, 0)) return true;
    if (counts_in_turn(row) && (below.empty() || !counts_in_turn(below[0]))) return true;
    bool stands_out = false;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (!is_number(row.cells[i])) continue;
        if (!is_year(row.cells[i])) return false;
        stands_out |= 2 * columns[i].years <= columns[i].numbers;
    }
    return stands_out;
}

/// R quotes names and no numbers, and so does `save` for a name such as "nan".
bool is_quoted_as_names(const Row& row, Rows below) {
    const auto has = [&](const char* characters) {
        return std::ranges::any_of(row.cells, [&](std::string_view cell) {
            return cell.empty() || cell.find_first_of(characters) != std::string_view::npos;
        });
    };
    if (row.quoted_cells < row.cells.size()) return false;
    if (below.empty()) return !has("0123456789") || is_words(row);
    return !has(",") && below[0].quoted_cells < below[0].cells.size();
}

Verdict judge(const Row& row, Rows below, std::size_t width) {
    if (is_quoted_as_names(row, below)) return Verdict::header;
    if (row.cells.size() < width) return is_words(row) ? Verdict::header : Verdict::data;
    const std::vector<ColumnFacts> columns = facts_of(below, width);
    bool text_heads_numbers = false;
    bool text_heads_no_text = false;
    bool gap_heads_numbers = false;
    bool has_the_only_gap = false;
    for (std::size_t i = 0; i < width; ++i) {
        const bool is_numeric = columns[i].is_numeric();
        if (is_text(row.cells[i])) {
            text_heads_numbers |= is_numeric;
            text_heads_no_text |= columns[i].texts == 0;
        } else if (is_missing(row.cells[i])) {
            gap_heads_numbers |= is_numeric;
            has_the_only_gap |= !below.empty() && columns[i].missing == 0;
        }
    }
    if (has_number(row)) {
        const bool is_open =
            text_heads_numbers || has_the_only_gap || numbers_look_like_names(row, below, columns);
        return is_open ? Verdict::open : Verdict::data;
    }
    if (text_heads_numbers || text_heads_no_text) return Verdict::header;
    if (gap_heads_numbers) return Verdict::open;
    return has_text(row) ? Verdict::header : Verdict::data;
}

std::vector<std::string> names_in(const Row& row) {
    std::vector<std::string> names(row.cells.begin(), row.cells.end());
    for (std::string& name : names) name = with_single_quotes(std::move(name));
    return names;
}

class HeaderSearch {
public:
    HeaderSearch(Sample& sample, const LoadOptions& options)
        : sample_(sample), options_(options), width_(sample.width) {
        admit_hashed_rows();
        rows_ = sample.rows;
    }

    Layout layout() && {
        Layout layout{sample_.separator};
        if (rows_.empty()) {
            if (sample_.hashed.empty()) throw Error("it has no rows");
            layout.first_line = SIZE_MAX;
            layout.names = commented_names(std::nullopt);
            layout.columns.resize(std::max<std::size_t>(layout.names.size(), 1));
            return layout;
        }
        const Row* const title = skip_titles();
        layout.first_line = rows_[0].line;
        if (starts_with_header()) {
            layout.names = header_names();
            layout.has_header_row = true;
            layout.first_line += 1;
            rows_ = rows_.subspan(1);
        } else {
            if (title != nullptr && sample_.separator == ',') refuse_split_numbers(*title, rows_);
            if (sample_.separator == ',' && !options_.header) refuse_bare_fractions();
            layout.names = commented_names(width_);
        }
        layout.columns = facts_of(rows_, width_);
        layout.trusted_mark = trusted_mark(rows_, sample_.separator);
        layout.ends_in_separator = width_ > 1 && all_end_empty(rows_) &&
                                   (layout.names.empty() || layout.names.back().empty());
        return layout;
    }

private:
    /// In a table with labels and no header, the first rows may be such as "#1001,10".
    void admit_hashed_rows() {
        std::vector<Sample::Entry>& rows = sample_.rows;
        const auto starts = [&](bool (*test)(std::string_view)) {
            return std::ranges::any_of(rows, [&](const Row& row) { return test(row.cells[0]); });
        };
        const auto whole =
            std::ranges::find_if(rows, [&](const Row& row) { return is_whole(row); });
        if (whole != rows.end() && (whole != rows.begin() || is_words(*whole))) return;
        if (starts(is_number) && !starts(is_text)) return;
        std::vector<Sample::Entry> admitted;
        std::erase_if(sample_.hashed, [&](const Sample::Entry& row) {
            const bool is_data = could_be_data(row, width_) &&
                                 !std::all_of(row.cells.begin() + 1, row.cells.end(), is_text);
            if (is_data && admitted.size() < Sample::most_rows) admitted.push_back(row);
            return is_data;
        });
        rows.insert(rows.begin(), admitted.begin(), admitted.end());
    }

    [[nodiscard]] bool is_whole(const Row& row) const { return row.cells.size() == width_; }

    [[nodiscard]] static bool all_end_empty(Rows rows) {
        return std::ranges::all_of(rows, [](const Row& row) { return row.cells.back().empty(); });
    }

    [[nodiscard]] bool has_wanted_name(std::span<const std::string_view> cells) const {
        const auto* name = std::get_if<std::string>(&options_.part);
        return name != nullptr && !cells_named(cells, *name).empty();
    }

    [[nodiscard]] bool is_title(const Row& row, Rows below) const {
        if (below.empty() || !has_text(row)) return false;
        const Sample::Entry& next = below[0];
        if (options_.header == false) return !is_whole(row) && !has_number(row);
        if (width_ == 1) {
            return std::any_of(below.begin(), std::ranges::find_if_not(below, is_words),
                               [&](const Sample::Entry& name) {
                                   return name.follows_gap || has_wanted_name(name.cells);
                               });
        }
        if (std::ranges::count(row.cells, "") + 1 == std::ssize(row.cells) &&
            is_text(row.cells[0])) {
            if (is_whole(row)) return is_words(next) || (width_ > 2 && counts_in_turn(next));
            const bool heads_one_column =
                width_ == 2 && !is_text(next.cells.back()) &&
                (has_wanted_name(row.cells) || (row.quoted_cells > 0 && next.quoted_cells > 0));
            return !heads_one_column;
        }
        if (sample_.numbers == 0 || has_wanted_name(row.cells)) return false;
        if (is_whole(row)) return is_words(next) && next.follows_gap;
        // An instrument's settings may stand above the header, a few cells to a row.
        const auto header =
            std::ranges::find_if(below, [&](const Row& other) { return is_whole(other); });
        return is_words(next) || (header != below.end() && is_words(*header));
    }

    /// Returns the last of them.
    const Row* skip_titles() {
        const Row* title = nullptr;
        for (; is_title(rows_[0], rows_.subspan(1)); rows_ = rows_.subspan(1)) title = rows_.data();
        return title;
    }

    [[nodiscard]] bool starts_with_header() const {
        if (options_.header == false) return false;
        const Row& row = rows_[0];
        const Verdict verdict = judge(row, rows_.subspan(1), width_);
        if (verdict == Verdict::header) return true;
        const std::vector<std::string> commented = commented_names(width_);
        if (options_.header) {
            if (verdict == Verdict::open || commented.size() < 2) return true;
            throw Error(fmt::format(
                "the comment in row {} names the columns, and header=true would take row {} for "
                "names too; leave it out, or delete the comment",
                sample_.hashed.back().line, row.line));
        }
        const auto* name = std::get_if<std::string>(&options_.part);
        if (name != nullptr &&
            has_wanted_name(std::vector<std::string_view>(commented.begin(), commented.end())))
            return false;
        if (name != nullptr && verdict == Verdict::data) {
            // A name that could as well be a column's number makes no header of a row of numbers.
            std::string spare;
            const std::optional<Number> number = parse_number(trimmed(*name), spare);
            return has_wanted_name(row.cells) &&
                   (!number || number->value > static_cast<double>(width_));
        }
        if (name != nullptr || verdict == Verdict::data) return name != nullptr;
        throw Error(fmt::format(
            "row {}, '{}', could be a header or data; say which with header=true or header=false, "
            "or load a column by its name",
            row.line, shown(row.text)));
    }

    [[nodiscard]] std::vector<std::string> header_names() const {
        const Rows below = rows_.subspan(1);
        std::vector<std::string> names = names_in(rows_[0]);
        while (names.size() > width_ && names.back().empty()) names.pop_back();
        if (names.size() + 1 == width_ && all_end_empty(below)) {
            names.emplace_back();
        } else if (names.size() + 1 == width_ && have_own_names(below)) {
            // R gives no name to the column of the rows' names.
            refuse_split_numbers(rows_[0], below);
            names.emplace(names.begin());
        }
        if (names.size() != width_) {
            throw Error(fmt::format("the header in row {} has {} cells, and the rows below have {}",
                                    rows_[0].line, names.size(), width_));
        }
        return names;
    }

    [[nodiscard]] static bool have_own_names(Rows rows) {
        std::set<std::string_view> names;
        return std::ranges::all_of(
            rows, [&](const Row& row) { return names.insert(row.cells[0]).second; });
    }

    [[nodiscard]] bool could_be_one_column(Rows rows) const {
        return width_ == 2 && std::ranges::all_of(rows, [](const Row& row) {
                   return is_number(trimmed(row.text));
               });
    }

    /// One column of "1,5" or "1 234" under a name looks like two under a title.
    void refuse_split_numbers(const Row& name, Rows below) const {
        if (!could_be_one_column(below)) return;
        throw Error(fmt::format(
            "row {} has one cell and those below have two: it could be a title, or head one column "
            "with {}",
            name.line,
            sample_.separator == ','
                ? "decimal commas; delete a title, or load the column by its name"
                : "spaces between thousands; delete a title, or save it without grouping"));
    }

    /// Nobody writes two integers as "-0,5" or "1,05".
    void refuse_bare_fractions() const {
        if (!could_be_one_column(rows_)) return;
        const auto odd = std::ranges::find_if(rows_, [](const Row& row) {
            return is_digits(row.cells.back()) &&
                   (row.cells[0] == "-0" ||
                    (row.cells.back().size() > 1 && row.cells.back()[0] == '0'));
        });
        if (odd == rows_.end()) return;
        throw Error(fmt::format(
            "row {}, '{}', looks like one number with a decimal comma; give the column a name and "
            "load it by that, or say header=false for two columns",
            odd->line, shown(odd->text)));
    }

    /// numpy.savetxt writes its header as a comment, with whatever separator the user typed.
    [[nodiscard]] std::vector<std::string> commented_names(std::optional<std::size_t> count) const {
        if (sample_.hashed.empty()) return {};
        const std::string_view line = trimmed(sample_.hashed.back().text).substr(1);
        for (const char separator : {sample_.separator, ',', ' '}) {
            Row row;
            if (RowReader(line, separator).next(row) &&
                (count ? row.cells.size() == *count : row.cells.size() > 1 || separator == ' '))
                return names_in(row);
        }
        return {};
    }

    Sample& sample_;
    const LoadOptions& options_;
    std::size_t width_;
    Rows rows_;  ///< that are not yet known to be a title or the header
};

}  // namespace

bool could_be_data(const Row& hashed, std::size_t width) {
    const std::string_view first = hashed.cells[0];
    const bool is_prose = (first == "#" || first.starts_with("# ")) &&
                          std::all_of(hashed.cells.begin() + 1, hashed.cells.end(), is_text);
    return width > 1 && hashed.cells.size() == width && !is_prose;
}

Layout find_layout(Sample sample, const LoadOptions& options) {
    return HeaderSearch(sample, options).layout();
}

std::optional<std::size_t> Layout::column(const Selector& wanted) const {
    if (const auto* number = std::get_if<std::int64_t>(&wanted)) {
        if (*number >= 0 && *number < std::ssize(columns)) return *number;
        throw Error(
            fmt::format("it has no column {}: its {} are numbered from 0", *number, width()));
    }
    const auto* name = std::get_if<std::string>(&wanted);
    if (name == nullptr) return std::nullopt;
    if (names.empty())
        throw Error(
            fmt::format("it has no header, so no column '{}'; give the column's number", *name));
    const std::vector<std::size_t> found =
        cells_named(std::vector<std::string_view>(names.begin(), names.end()), *name);
    if (found.size() == 1) return found[0];
    if (found.empty())
        throw Error(fmt::format("it has no column '{}'; its columns are {}", *name, listed(names)));
    throw Error(fmt::format("'{}' is ambiguous: it names the columns {}", *name,
                            fmt::join(found, " and ")));
}

std::string Layout::place(const Row& row, std::size_t column) const {
    const bool is_named = !names.empty() && !names[column].empty();
    return fmt::format(
        "row {}, column {} holds '{}'", row.line,
        is_named ? fmt::format("'{}'", shown(names[column])) : std::to_string(column),
        shown(row.cells[column]));
}

}  // namespace gk::io
