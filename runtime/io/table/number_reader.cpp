#include "runtime/io/table/number_reader.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace gk::io {

using ir::DType;
using ir::Scalar;

std::optional<Scalar> parse_integer(std::string_view text) {
    const auto parse = [&](auto value, DType type) {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        const std::string_view rest(end, text.data() + text.size());
        const bool is_whole = rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) ==
                                                                     std::string_view::npos);
        return error == std::errc{} && is_whole
                   ? std::optional(Scalar{type, static_cast<std::uint64_t>(value)})
                   : std::nullopt;
    };
    return text.starts_with('-') ? parse(std::int64_t{}, DType::i64)
                                 : parse(std::uint64_t{}, DType::u64);
}

bool is_rounded(const Number& number) {
    if (std::abs(number.value) < exact_integers) return false;
    const std::string_view digits = number.plain.substr(number.value < 0 ? 1 : 0);
    return is_digits(digits) && fmt::format("{:.0f}", std::abs(number.value)) !=
                                    digits.substr(digits.find_first_not_of('0'));
}

std::optional<Number> NumberReader::read(const Row& row, std::size_t column) {
    std::optional<Number> number = parse_number(row.cells[column], spare_);
    if (!number) return number;
    if (number->could_be_grouped && number->decimal_mark == layout_.columns[column].group_mark)
        number = ungrouped(*number);
    if (number->decimal_mark != 0) note_mark(*number, row, column);
    return number;
}

void NumberReader::finish() const {
    if (first_doubt_.empty() || is_sure_of_mark_) return;
    throw Error(fmt::format(
        "{}, where the {} could mark decimals or thousands; save it without grouping, or with "
        "commas between cells and points for decimals",
        first_doubt_, mark_ == ',' ? "comma" : "point"));
}

Number NumberReader::ungrouped(const Number& number) {
    spare_ = std::string(number.plain);
    std::erase(spare_, '.');
    return {std::round(1000 * number.value), spare_, number.decimal_mark == '.' ? ',' : '.'};
}

void NumberReader::note_mark(const Number& number, const Row& row, std::size_t column) {
    if (mark_ != 0 && mark_ != number.decimal_mark)
        throw Error(layout_.place(row, column) + ", but other cells have the other decimal mark");
    mark_ = number.decimal_mark;
    if (is_sure_of_mark_) return;
    is_sure_of_mark_ = !number.could_be_grouped || mark_ == layout_.trusted_mark;
    if (first_doubt_.empty()) first_doubt_ = layout_.place(row, column);
}

}  // namespace gk::io
