// Finds a table's separator, header and decimal mark from its first rows. Where two readings would
// give different numbers, it refuses.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "compiler/ir/scalar.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/table_rows.hpp"

namespace gk::io {
namespace {

constexpr std::size_t sampled_rows = 200;

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }
bool is_text(std::string_view cell) { return !is_missing(cell) && !is_number(cell); }
bool has_number(const Row& row) { return std::ranges::any_of(row.cells, is_number); }
bool has_text(const Row& row) { return std::ranges::any_of(row.cells, is_text); }

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (std::size_t i = 0; i < lower.size(); ++i) {
        const auto c = static_cast<unsigned char>(lower[i]);
        const bool is_latin1_capital = i > 0 && lower[i - 1] == '\xC3' && c >= 0x80 && c <= 0x9E;
        if ((c >= 'A' && c <= 'Z') || is_latin1_capital) lower[i] = static_cast<char>(c + 0x20);
    }
    return lower;
}

/// Whether the row is labelled as a total, and its last value is the sum of those above it.
bool is_total(const Row& row, std::span<const double> column) {
    const auto is_label = [](std::string_view cell) {
        return cell.size() < 12 && (lower_case(cell).starts_with("total") ||
                                    lower_case(cell) == "sum" || lower_case(cell) == "grand total");
    };
    if (column.size() < 3 || std::ranges::none_of(row.cells, is_label)) return false;
    double sum = 0;
    for (const double value : column.first(column.size() - 1)) sum += std::isnan(value) ? 0 : value;
    return std::abs(sum - column.back()) < 1e-3 * std::abs(sum);
}

/// Whether its cells after the first count up by one: from a year, or from 0 as pandas numbers
/// them.
bool numbers_columns(const Row& row) {
    if (row.cells.size() < 2 || is_number(row.cells[0])) return false;
    const double first = parse_number(row.cells[1], '.').value_or(-1);
    const bool are_years = row.cells.size() > 2 && first >= 1800 && first <= 2200;
    if (!are_years && !(row.cells[0].empty() && row.cells[1] == "0" && row.cells.size() > 2))
        return false;
    for (std::size_t i = 1; i < row.cells.size(); ++i) {
        if (row.cells[i] != fmt::format("{:.0f}", first + static_cast<double>(i - 1))) return false;
    }
    return true;
}

/// The first rows under one separator.
struct Sample {
    Sample(std::string_view text, char separator) : separator(separator) {
        RowReader reader(text, separator);
        std::vector<Row> all;
        std::size_t plain_rows = 0;
        for (Row row; plain_rows < sampled_rows && reader.next(row);) {
            all.push_back(row);
            if (row.is_comment || row.starts_with_hash) continue;
            ++plain_rows;
            has_labels = has_labels && !is_number(row.cells[0]);
            // Rows with numbers outvote titles, and among equals the earlier wins.
            std::size_t& count = votes_[row.cells.size()];
            count += has_number(row) ? sampled_rows : 1;
            if (count > votes_[width]) width = row.cells.size();
        }
        for (Row& row : all) {
            if (is_data(row)) {
                numbers += std::ranges::count_if(row.cells, is_number);
                rows.push_back(std::move(row));
            } else if (rows.empty()) {
                last_comment = std::move(row);
            }
        }
    }

    /// Among labels, "#1001,10" is a row like the others. Among numbers, it is commented out.
    [[nodiscard]] bool is_data(const Row& row) const {
        if (!row.starts_with_hash) return !row.is_comment;
        return has_labels && row.cells.size() == width &&
               !std::all_of(row.cells.begin() + 1, row.cells.end(), is_text);
    }

    /// The one that need not be doubted in "1.234" or "1,234", or 0 where both must be.
    [[nodiscard]] char usual_decimal_mark() const {
        const auto has_comma = [](const Row& row) {
            return std::ranges::any_of(row.cells, [](std::string_view cell) {
                return is_number(cell) && !parse_number(cell, '.');
            });
        };
        if (separator == ',' || std::ranges::none_of(rows, has_comma)) return '.';
        return separator == ';' ? ',' : 0;
    }

    [[nodiscard]] bool is_even() const {
        return std::ranges::all_of(rows, [&](const Row& row) { return row.cells.size() == width; });
    }

    char separator;
    std::vector<Row> rows;
    std::optional<Row> last_comment;  ///< of those above the rows
    std::size_t width = 0;
    std::size_t numbers = 0;
    bool has_labels = true;  ///< no row starts with a number

private:
    std::map<std::size_t, std::size_t> votes_;
};

/// A semicolon may stand in a text cell of each row, and then only commas part the header too.
Sample or_by_commas(Sample sample, std::string_view text, const Selector& wanted) {
    if (sample.separator != ';' || sample.rows[0].cells.size() > 1) return sample;
    Sample other(text, ',');
    if (other.width == 1 || !other.is_even() || has_number(other.rows[0])) return sample;
    if (!std::holds_alternative<std::string>(wanted) &&
        std::none_of(sample.rows.begin() + 1, sample.rows.end(), has_text)) {
        throw Error(fmt::format(
            "row {} could be a header with commas, or a title above cells with semicolons; load a "
            "column by its name, or delete the title",
            sample.rows[0].line));
    }
    return other;
}

Sample best_sample(std::string_view text, const Selector& wanted) {
    std::optional<Error> problem;
    for (const char separator : {'\t', ';', ',', '|', ' '}) {
        std::optional<Sample> sample;
        try {
            sample.emplace(text, separator);
        } catch (const Error& error) {
            problem = error;
            continue;
        }
        if (sample->width > 1 && (sample->numbers > 0 || separator != ' '))
            return or_by_commas(std::move(*sample), text, wanted);
    }
    if (problem) throw Error(*problem);
    return {text, '\t'};
}

class Table {
public:
    Table(std::string_view text, const Selector& wanted)
        : text_(text), wanted_(wanted), sample_(best_sample(text, wanted)), width_(sample_.width) {
        if (sample_.rows.empty()) throw Error("it has no rows");
        find_header();
    }

    HostArray read() {
        const std::optional<std::size_t> only = chosen_column();
        std::vector<double> values;
        std::size_t rows = 0;
        bool last_is_used = !names_.empty() && !names_.back().empty();
        Row last;
        RowReader reader(text_, sample_.separator);
        for (Row row; reader.next(row);) {
            if (!sample_.is_data(row) || row.line < first_line_) continue;
            while (row.cells.size() > width_ && row.cells.back().empty()) row.cells.pop_back();
            if (row.cells.size() != width_) {
                throw Error(fmt::format("row {} has {} cells, and the others have {}", row.line,
                                        row.cells.size(), width_));
            }
            last_is_used = last_is_used || !row.cells.back().empty();
            for (std::size_t column = only.value_or(0); column < (only ? *only + 1 : width_);
                 ++column)
                values.push_back(value(row, column));
            ++rows;
            if (only) last = row;
        }
        if (is_total(last, values))
            throw Error(fmt::format(
                "row {} is the total of those above it; delete it, or its label to load it as data",
                last.line));
        if (!unsure_.empty() && !sure_of_mark_) {
            throw Error(fmt::format(
                "{}, where the {} could mark decimals or thousands; save it without grouping, or "
                "with decimal points throughout",
                unsure_, decimal_mark_ == ',' ? "comma" : "point"));
        }
        // A separator at the end of every row makes no column.
        const std::size_t kept = only ? 1 : width_ - (last_is_used || width_ == 1 ? 0 : 1);
        HostArray array{ir::DType::f64,
                        {static_cast<std::int64_t>(rows)},
                        std::vector<std::byte>(rows * kept * sizeof(double))};
        if (!only) array.shape.push_back(static_cast<std::int64_t>(kept));
        for (std::size_t row = 0; row < rows; ++row) {
            std::memcpy(&array.bytes[row * kept * sizeof(double)],
                        &values[row * (only ? 1 : width_)], kept * sizeof(double));
        }
        return array;
    }

private:
    [[nodiscard]] std::vector<std::size_t> matches(
        const std::vector<std::string_view>& names) const {
        std::vector<std::size_t> exact;
        std::vector<std::size_t> near;
        const auto* name = std::get_if<std::string>(&wanted_);
        for (std::size_t i = 0; name != nullptr && i < names.size(); ++i) {
            if (names[i] == trimmed(*name)) exact.push_back(i);
            if (lower_case(names[i]) == lower_case(trimmed(*name))) near.push_back(i);
        }
        return exact.empty() ? near : exact;
    }

    /// Whether the row names the columns of `next`, which follows it.
    [[nodiscard]] static bool is_header(const Row& row, const Row* next) {
        if (numbers_columns(row) && (next == nullptr || !numbers_columns(*next))) return true;
        if (!has_text(row)) return false;
        if (!has_number(row)) return true;
        // Names may be numbers, such as years, after a first one that stands above a number.
        return next != nullptr && is_text(row.cells[0]) && is_number(next->cells[0]);
    }

    /// A name that could as well be a column's number makes no header of a row of numbers.
    [[nodiscard]] bool has_wanted_name(const Row& row) const {
        const std::vector<std::size_t> found = matches(row.cells);
        if (found.empty()) return false;
        const std::optional<double> number = parse_number(row.cells[found[0]], '.');
        return !number || *number > static_cast<double>(width_);
    }

    [[nodiscard]] bool is_title(const Row& row, const Row* next) const {
        if (next == nullptr || !has_text(row)) return false;
        const bool next_names_columns = has_text(*next) && !has_number(*next);
        const auto filled =
            std::ranges::count_if(row.cells, [](std::string_view cell) { return !cell.empty(); });
        if (width_ == 1)
            return next_names_columns && (next->follows_gap || !matches(next->cells).empty());
        if (filled == 1 && is_text(row.cells[0]))
            return row.cells.size() != width_ || next_names_columns;
        return next_names_columns && (row.cells.size() != width_ || next->follows_gap) &&
               sample_.numbers > 0 && matches(row.cells).empty();
    }

    void find_header() {
        std::vector<const Row*> rows;
        for (const Row& row : sample_.rows) rows.push_back(&row);
        rows.push_back(nullptr);
        std::size_t first = 0;
        while (is_title(*rows[first], rows[first + 1])) ++first;
        first_line_ = rows[first]->line;
        if (is_header(*rows[first], rows[first + 1]) || has_wanted_name(*rows[first])) {
            names_ = rows[first]->cells;
            while (names_.size() > width_ && names_.back().empty()) names_.pop_back();
            if (names_.size() + 1 == width_ && rows[first + 1] != nullptr &&
                rows[first + 1]->cells.back().empty())
                names_.emplace_back();
            if (names_.size() != width_) {
                throw Error(fmt::format(
                    "the header in row {} has {} cells, and the rows below have {}{}", first_line_,
                    names_.size(), width_,
                    names_.size() + 1 == width_
                        ? "; if they start with their own names, give that column one too"
                        : ""));
            }
            ++first_line_;
        } else if (first > 0 && sample_.separator == ',' && width_ == 2) {
            throw Error(
                fmt::format("row {} has one cell and those below have two: it could be a title, or "
                            "head one column with decimal commas",
                            rows[first - 1]->line));
        } else if (sample_.last_comment) {
            read_names_from(*sample_.last_comment);
        }
    }

    /// numpy.savetxt writes its header as a comment, with whatever separator the user typed.
    void read_names_from(const Row& comment) {
        const std::string_view line(
            comment.cells.front().begin() + (comment.starts_with_hash ? 1 : 0),
            comment.cells.back().end());
        for (const char separator : {sample_.separator, ',', ' '}) {
            Row row;
            if (line.find('"') == std::string_view::npos && RowReader(line, separator).next(row) &&
                row.cells.size() == width_) {
                names_ = row.cells;
                return;
            }
        }
    }

    [[nodiscard]] std::optional<std::size_t> chosen_column() const {
        if (const auto* number = std::get_if<std::int64_t>(&wanted_)) {
            if (*number >= 0 && *number < static_cast<std::int64_t>(width_)) return *number;
            throw Error(
                fmt::format("it has no column {}: its {} are numbered from 0", *number, width_));
        }
        const auto* name = std::get_if<std::string>(&wanted_);
        if (name == nullptr) return std::nullopt;
        const std::vector<std::size_t> found = matches(names_);
        if (found.size() == 1) return found[0];
        if (names_.empty())
            throw Error(fmt::format("it has no header, so no column '{}'; give the column's number",
                                    *name));
        if (!found.empty())
            throw Error(fmt::format("'{}' is ambiguous: it names the columns {}", *name,
                                    fmt::join(found, " and ")));
        throw Error(fmt::format("it has no column '{}'; its columns are {:.400}", *name,
                                fmt::format("{}", fmt::join(names_, ", "))));
    }

    [[nodiscard]] std::string place(const Row& row, std::size_t column) const {
        const bool is_named = !names_.empty() && !names_[column].empty();
        return fmt::format("row {}, column {} holds '{:.40}'", row.line,
                           is_named ? fmt::format("'{}'", names_[column]) : std::to_string(column),
                           row.cells[column]);
    }

    double value(const Row& row, std::size_t column) {
        const std::string_view cell = row.cells[column];
        if (is_missing(cell)) return std::nan("");
        const std::size_t mark = cell.find_first_of(".,");
        const char used = mark == std::string_view::npos ? '.' : cell[mark];
        const std::optional<double> number = parse_number(cell, used);
        if (!number)
            throw Error(place(row, column) + ", which is not a number" +
                        (wanted_.index() == 0 ? "; load the numeric columns by name" : ""));
        if (mark == std::string_view::npos) return *number;
        if (std::exchange(decimal_mark_, used) == (used == '.' ? ',' : '.')) {
            throw Error(place(row, column) + ", but other cells have the other decimal mark");
        }
        if (!sure_of_mark_) {
            const bool could_group =
                cell.size() - mark == 4 && std::abs(*number) >= 1 && std::abs(*number) < 1000;
            sure_of_mark_ = !could_group || used == usual_mark_;
            if (unsure_.empty()) unsure_ = place(row, column);
        }
        return *number;
    }

    std::string_view text_;
    const Selector& wanted_;
    Sample sample_;
    std::size_t width_;
    std::size_t first_line_ = 1;
    std::vector<std::string_view> names_;
    char decimal_mark_ = 0;
    char usual_mark_ = sample_.usual_decimal_mark();
    bool sure_of_mark_ = false;
    std::string unsure_;
};

/// Quoted where it would be read as a number, and marked where a spreadsheet would run it.
std::string header_cell(const std::string& name) {
    std::string cell;
    for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
    if (cell.find_first_of("=+-@") == 0) cell.insert(0, "'");
    return is_text(cell) && cell.find_first_of(",;\t\n \"") == std::string::npos ? cell
                                                                                 : '"' + cell + '"';
}

}  // namespace

HostArray read_table(std::string text, const Selector& column) {
    text = normalise_text(std::move(text));
    // Excel's hint at the separator becomes an empty row.
    if (text.starts_with("sep=") && text.find('\n') == 5) text.erase(0, 5);
    return Table(text, column).read();
}

std::string table_text(std::span<const NamedArray> columns, char separator) {
    const bool is_named = !columns[0].name.empty();
    const std::vector<std::int64_t>& shape = columns[0].array.shape;
    const std::int64_t rows = shape.empty() ? 1 : shape[0];
    std::string text;
    for (const auto& [name, array] : columns) {
        if (array.shape.size() > (is_named ? 1 : 2))
            throw Error(is_named ? fmt::format("the column '{}' is not a vector", name)
                                 : "a table has at most two axes");
        if (const std::int64_t length = array.shape.empty() ? 1 : array.shape[0]; length != rows) {
            throw Error(fmt::format("the column '{}' has {} rows, and '{}' has {}", name, length,
                                    columns[0].name, rows));
        }
        if (is_named) text += header_cell(name) + separator;
    }
    if (is_named) text.back() = '\n';
    const std::int64_t per_row = shape.size() == 2 ? shape[1] : 1;
    for (std::int64_t row = 0; row < rows && per_row > 0; ++row) {
        for (const NamedArray& column : columns) {
            const HostArray& array = column.array;
            for (std::int64_t i = row * per_row; i < (row + 1) * per_row; ++i) {
                const ir::Scalar value =
                    ir::Scalar::read(&array.bytes[i * size_of(array.dtype)], array.dtype);
                text.append(to_string(array.dtype == ir::DType::boolean ? value.cast(ir::DType::u8)
                                                                        : value)) += separator;
            }
        }
        text.back() = '\n';
    }
    return text;
}

}  // namespace gk::io
