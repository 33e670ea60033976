// A table's cells as a record of columns, each in the type that its cells call for.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_map>
#include <utility>

#include "runtime/io/table/number_reader.hpp"
#include "runtime/io/table/table.hpp"
#include "runtime/io/table/totals.hpp"

namespace gk::io {
namespace {

using ir::DType;

/// Text that is not UTF-8 is taken for Windows-1252, in which Western spreadsheets save.
class TextDecoder {
public:
    [[nodiscard]] std::string decode(std::string_view cell) const {
        for (const Decoder* decoder : {&utf8_, &windows_}) {
            std::string_view rest = cell;
            std::string text = decoder->decode(rest);
            if (rest.empty()) return text;
        }
        throw Error(fmt::format("'{}' is neither UTF-8 nor Windows-1252; save the table as UTF-8",
                                shown(cell)));
    }

private:
    Decoder utf8_{"UTF-8"};
    Decoder windows_{"WINDOWS-1252"};
};

template <typename Element>
void hand_over(std::vector<Element> elements, DType type, const Destination& destination) {
    const std::array<std::int64_t, 1> shape{std::ssize(elements)};
    destination.stream(type, shape)(as_text(std::as_bytes(std::span(elements))));
}

class TextColumn {
public:
    void add(std::string_view cell) {
        auto known = codes_of_cells_.find(cell);
        if (known == codes_of_cells_.end())
            known = codes_of_cells_.emplace(cell, std::ssize(codes_of_cells_)).first;
        codes_.push_back(known->second);
    }

    /// Hands over the codes, and returns the strings that they are positions in.
    std::vector<std::string> finish(const TextDecoder& decoder, const Destination& destination) && {
        std::vector<std::pair<std::string, std::int64_t>> texts;
        for (const auto& [cell, code] : std::exchange(codes_of_cells_, {})) {
            texts.emplace_back(
                is_missing(cell) ? "" : decoder.decode(unmarked(with_single_quotes(cell))), code);
        }
        std::ranges::sort(texts);
        std::vector<std::string> strings;
        std::vector<std::int64_t> positions(texts.size());
        for (auto& [text, code] : texts) {
            if (strings.empty() || strings.back() != text) strings.push_back(std::move(text));
            positions[code] = std::ssize(strings) - 1;
        }
        for (std::int64_t& code : codes_) code = positions[code];
        hand_over(std::move(codes_), DType::i64, destination);
        return strings;
    }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::unordered_map<std::string, std::int64_t, Hash, std::equal_to<>> codes_of_cells_;
    std::vector<std::int64_t> codes_;  ///< in the order in which the cells were first met
};

/// Holds integers until a cell is none, and floats from then on.
class NumberColumn {
public:
    /// `number` is nothing for a missing value.
    void add(const std::optional<Number>& number, const Layout& layout, const Row& row,
             std::size_t column) {
        last_ = number ? number->value : std::nan("");
        total_.see(row, last_);
        if (number && first_rounded_.empty() && is_rounded(*number))
            first_rounded_ = layout.place(row, column);
        if (holds_integers_) {
            if (const std::optional<std::int64_t> integer = as_integer(number)) {
                bools_ += is_word(row.cells[column]) ? 1 : 0;
                elements_.push_back(*integer);
                return;
            }
            turn_to_floats();
        }
        elements_.push_back(std::bit_cast<std::int64_t>(last_));
    }

    void finish(const Destination& destination) && {
        // Another column must show a row to be a total, if this one has nothing there.
        if (!std::isnan(last_)) total_.finish();
        if (holds_integers_ && bools_ > 0 && bools_ == elements_.size()) {
            hand_over(std::vector<std::uint8_t>(elements_.begin(), elements_.end()), DType::boolean,
                      destination);
            return;
        }
        if (holds_integers_ && (bools_ > 0 || elements_.empty())) turn_to_floats();
        if (!holds_integers_ && !first_rounded_.empty()) {
            throw Error(fmt::format(
                "{}, which f64 would round, in a column that i64 cannot hold; load it alone with "
                "load(path, name, dtype=...)",
                first_rounded_));
        }
        hand_over(std::move(elements_), holds_integers_ ? DType::i64 : DType::f64, destination);
    }

private:
    /// Of the cells that spell integers, only true and false are words.
    static bool is_word(std::string_view cell) { return cell.back() == 'e' || cell.back() == 'E'; }

    static std::optional<std::int64_t> as_integer(const std::optional<Number>& number) {
        if (!number || number->plain.find('.') != std::string_view::npos) return std::nullopt;
        const std::optional<ir::Scalar> integer = parse_integer(number->plain);
        const bool fits = integer && (integer->dtype == DType::i64 || integer->as_int() >= 0);
        return fits ? std::optional(integer->as_int()) : std::nullopt;
    }

    void turn_to_floats() {
        for (std::int64_t& bits : elements_)
            bits = std::bit_cast<std::int64_t>(static_cast<double>(bits));
        holds_integers_ = false;
    }

    std::vector<std::int64_t> elements_;
    bool holds_integers_ = true;
    std::size_t bools_ = 0;
    double last_ = 0;
    std::string first_rounded_;  ///< the place of an integer that f64 cannot hold
    TotalWatch total_;
};

using Column = std::variant<NumberColumn, TextColumn>;

/// Nothing if the rows must be read again. Where a late cell shows a column to be text, that is
/// because its earlier cells were not kept as they are spelled.
std::optional<std::vector<Column>> read_cells(Table& table, std::vector<bool>& has_text) {
    const Layout& layout = table.layout();
    std::vector<Column> columns(layout.width() - (layout.ends_in_separator ? 1 : 0));
    for (std::size_t i = 0; i < columns.size(); ++i) {
        if (has_text[i]) columns[i] = TextColumn();
    }
    const std::vector<bool> had_text = has_text;
    NumberReader numbers(layout);
    // It is no error if its column turns out to be text.
    std::optional<Error> first_problem;
    const auto add_number = [&](NumberColumn& column, const Row& row, std::size_t i) {
        try {
            const std::optional<Number> number = numbers.read(row, i);
            if (!number && !is_missing(row.cells[i])) has_text[i] = true;
            column.add(number, layout, row, i);
        } catch (const Error& problem) {
            if (!first_problem) first_problem = problem;
        }
    };
    const bool is_read = table.read_rows([&](const Row& row) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
            if (auto* const text = std::get_if<TextColumn>(&columns[i])) {
                text->add(row.cells[i]);
            } else {
                add_number(std::get<NumberColumn>(columns[i]), row, i);
            }
        }
    });
    if (!is_read) {
        // Its text may have been in a row that is no data after all.
        has_text = had_text;
        return std::nullopt;
    }
    if (has_text != had_text) {
        table.rewind();
        return std::nullopt;
    }
    if (first_problem) throw Error(*first_problem);
    numbers.finish();
    return columns;
}

std::vector<std::string> names_of(const Layout& layout, std::size_t count,
                                  const TextDecoder& decoder) {
    std::vector<std::string> names(count);
    for (std::size_t i = 0; i < std::min(count, layout.names.size()); ++i)
        names[i] = decoder.decode(unmarked(layout.names[i]));
    const std::set<std::string> given(names.begin(), names.end());
    for (std::size_t i = 0; i < count; ++i) {
        if (!names[i].empty()) continue;
        // pandas saves a series with the header ",0".
        for (names[i] = std::to_string(i); given.contains(names[i]);) names[i] += '_';
    }
    require_distinct(names, "columns");
    return names;
}

}  // namespace

std::vector<Item> read_columns(const Reader& reader, const LoadOptions& options,
                               const Destination& destination) {
    Table table(reader, options);
    const Layout& layout = table.layout();
    if (table.start().starts_with(empty_table_note) && layout.first_line == SIZE_MAX) return {};
    std::vector<bool> has_text;
    has_text.reserve(layout.width());
    for (const ColumnFacts& facts : layout.columns) has_text.push_back(facts.texts > 0);

    // One more than for numbers alone, since late text is found in one reading.
    constexpr int most_readings = 4;
    std::optional<std::vector<Column>> columns;
    for (int reading = 0; !columns; ++reading) {
        if (reading == most_readings) throw Error("it changed while it was read");
        columns = read_cells(table, has_text);
    }
    const TextDecoder decoder;
    std::vector<Item> items;
    for (std::string& name : names_of(layout, columns->size(), decoder)) {
        Column& column = (*columns)[items.size()];
        Item& item = items.emplace_back(Item{std::move(name)});
        if (auto* const text = std::get_if<TextColumn>(&column)) {
            item.strings = std::move(*text).finish(decoder, destination);
        } else {
            std::get<NumberColumn>(std::move(column)).finish(destination);
        }
    }
    return items;
}

}  // namespace gk::io
