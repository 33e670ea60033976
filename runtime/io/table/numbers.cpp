// A table's cells as one array of numbers.
#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "runtime/io/elements.hpp"
#include "runtime/io/table/cells.hpp"
#include "runtime/io/table/table.hpp"

namespace gk::io {
namespace {

using ir::DType;
using ir::Scalar;

/// Elements whose number is not known ahead. The blocks come straight from the system, and each
/// goes back as soon as it is copied out, so the elements are never held twice.
class Backlog {
public:
    explicit Backlog(DType type) : width_(size_of(type)) {}

    void append(Scalar element) {
        if (filled_ == block_bytes) add_block();
        std::byte* const end = blocks_.back().get() + filled_;
        if (width_ == sizeof element.bits) {
            std::memcpy(end, &element.bits, sizeof element.bits);
        } else {
            std::memcpy(end, &element.bits, width_);
        }
        filled_ += width_;
    }

    void move_to(std::byte* array) {
        for (Block& block : blocks_) {
            array =
                std::copy_n(block.get(), &block == &blocks_.back() ? filled_ : block_bytes, array);
            block.reset();
        }
    }

private:
    struct Unmap {
        void operator()(std::byte* block) const { munmap(block, block_bytes); }
    };
    using Block = std::unique_ptr<std::byte, Unmap>;

    void add_block() {
        void* const memory = mmap(nullptr, block_bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc();
        blocks_.push_back(Block(static_cast<std::byte*>(memory)));
        filled_ = 0;
    }

    std::size_t width_;
    std::vector<Block> blocks_;
    std::size_t filled_ = block_bytes;  ///< of the last block
};

/// The integer that `text` spells, if 64 bits hold it.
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

/// Every integer below this has an f64 of its own.
constexpr double exact_integers = 0x1p53;

/// Turns cells into elements, and holds them all to one decimal mark.
class CellConverter {
public:
    CellConverter(const Layout& layout, const LoadOptions& options)
        : layout_(layout), options_(options), type_(options.dtype.value_or(DType::f64)) {}

    Scalar convert(const Row& row, std::size_t column) {
        std::optional<Number> number = parse_number(row.cells[column], spare_);
        if (!number) return missing_value(row, column);
        if (number->could_be_grouped && number->decimal_mark == layout_.columns[column].group_mark)
            number = ungrouped(*number);
        if (number->decimal_mark != 0) note_mark(*number, row, column);
        if (type_ != DType::f64) return narrowed(*number, row, column);
        if (std::abs(number->value) >= exact_integers && !options_.dtype)
            refuse_rounding(*number, row, column);
        return {DType::f64, std::bit_cast<std::uint64_t>(number->value)};
    }

    /// Throws if no cell has settled what 1.234 means.
    void finish() const {
        if (first_doubt_.empty() || is_sure_of_mark_) return;
        throw Error(fmt::format(
            "{}, where the {} could mark decimals or thousands; save it without grouping, or with "
            "commas between cells and points for decimals",
            first_doubt_, mark_ == ',' ? "comma" : "point"));
    }

private:
    [[nodiscard]] Scalar missing_value(const Row& row, std::size_t column) const {
        if (!is_missing(row.cells[column])) {
            throw Error(layout_.place(row, column) + ", which is not a number" +
                        (options_.part.index() == 0 ? "; load the numeric columns by name" : ""));
        }
        if (!is_float(type_)) {
            throw Error(fmt::format("{}, a missing value, and {} has no NaN for it",
                                    layout_.place(row, column), name_of(type_)));
        }
        return Scalar::of_float(std::nan(""), type_);
    }

    /// The other reading of 1,234, for a column that also has such as 1,234.5.
    Number ungrouped(const Number& number) {
        spare_ = std::string(number.plain);
        std::erase(spare_, '.');
        return {std::round(1000 * number.value), spare_, number.decimal_mark == '.' ? ',' : '.'};
    }

    void note_mark(const Number& number, const Row& row, std::size_t column) {
        if (mark_ != 0 && mark_ != number.decimal_mark)
            throw Error(layout_.place(row, column) +
                        ", but other cells have the other decimal mark");
        mark_ = number.decimal_mark;
        if (is_sure_of_mark_) return;
        is_sure_of_mark_ = !number.could_be_grouped || mark_ == layout_.trusted_mark;
        if (first_doubt_.empty()) first_doubt_ = layout_.place(row, column);
    }

    void refuse_rounding(const Number& number, const Row& row, std::size_t column) const {
        const std::string_view digits = number.plain.substr(number.value < 0 ? 1 : 0);
        if (!is_digits(digits) || fmt::format("{:.0f}", std::abs(number.value)) ==
                                      digits.substr(digits.find_first_not_of('0')))
            return;
        const std::optional<Scalar> integer = parse_integer(number.plain);
        throw Error(fmt::format("{}, which f64 would round; {}", layout_.place(row, column),
                                !integer
                                    ? "dtype=i64 cannot hold it either, and dtype=f64 allows that"
                                : converted(*integer, DType::i64)
                                    ? "keep its digits with dtype=i64, or allow that with dtype=f64"
                                    : "dtype=i64 cannot hold it, but dtype=u64 can"));
    }

    [[nodiscard]] Scalar narrowed(const Number& number, const Row& row, std::size_t column) const {
        std::optional<Scalar> element;
        if (type_ == DType::f32) {
            // By way of an f64, it would be rounded twice.
            float value = 0;
            fast_float::from_chars(number.plain.data(), number.plain.data() + number.plain.size(),
                                   value);
            if (std::isinf(value) == std::isinf(number.value))
                element = Scalar::of_float(value, type_);
        } else if (is_float(type_) || std::abs(number.value) < exact_integers) {
            element = converted(Scalar::of_float(number.value), type_);
        } else if (const std::optional<Scalar> integer = parse_integer(number.plain)) {
            element = converted(*integer, type_);
        }
        if (element) return *element;
        throw Error(fmt::format("{}, which {} cannot hold{}", layout_.place(row, column),
                                name_of(type_), is_float(type_) ? "" : " exactly"));
    }

    const Layout& layout_;
    const LoadOptions& options_;
    DType type_;
    std::string spare_;
    char mark_ = 0;
    bool is_sure_of_mark_ = false;
    std::string first_doubt_;
};

/// Finds a last row that is labelled as a total, and holds the sum of those above it or nothing.
class TotalWatch {
public:
    void see(const Row& row, double value) {
        // A spreadsheet adds the numbers before it rounds them for the file.
        constexpr double rounding = 1e-3;
        const bool is_sum = std::isnan(value) || std::abs(sum_ - value) < rounding * std::abs(sum_);
        line_ = ++rows_ > 2 && is_sum && std::ranges::any_of(row.cells, is_label) ? row.line : 0;
        sum_ += std::isnan(value) ? 0 : value;
    }

    void finish() const {
        if (line_ == 0) return;
        throw Error(fmt::format(
            "row {} is the total of those above it; delete it, or its label to load it as data",
            line_));
    }

private:
    static bool is_label(std::string_view cell) {
        constexpr std::size_t longest = 15;
        constexpr std::array<std::string_view, 9> words{
            "sum",    "sum:",           "all",    "grand total", "summe",
            "gesamt", "gesamtergebnis", "totaal", "somme"};
        if (cell.size() > longest || cell.empty() || cell[0] < 'A') return false;
        const std::string word = lower_case(cell);
        return (word.starts_with("total") && (word.size() < 12 || word[5] == ' ')) ||
               std::ranges::find(words, word) != words.end();
    }

    std::size_t rows_ = 0;
    double sum_ = 0;
    std::size_t line_ = 0;  ///< of the last row, if it is a total
};

/// The shape that `save` wrote down for an array without elements.
std::optional<std::array<std::int64_t, 2>> noted_shape(std::string_view text) {
    if (!text.starts_with(empty_table_note)) return std::nullopt;
    Row words;
    RowReader reader(text.substr(std::strlen(empty_table_note)), ' ');
    if (!reader.next(words) || !reader.rest().empty() || words.cells.size() != 3)
        return std::nullopt;
    const auto size = [](std::string_view word) {
        const std::optional<Scalar> number = parse_integer(word);
        return number && number->as_float() <= 0x1p48 ? number->as_int() : -1;
    };
    const std::array shape{size(words.cells[0]), size(words.cells[2])};
    return std::ranges::min(shape) == 0 ? std::optional(shape) : std::nullopt;
}

/// Returns false where `Table::read_rows` does.
bool read_numbers(Table& table, const LoadOptions& options, const Allocator& allocate) {
    const DType type = options.dtype.value_or(DType::f64);
    const Layout& layout = table.layout();
    const std::optional<std::size_t> only = layout.column(options.part);
    const std::size_t width = layout.width() - (layout.ends_in_separator ? 1 : 0);
    CellConverter converter(layout, options);
    TotalWatch total;
    Backlog elements(type);
    std::vector<std::int64_t> shape{0};
    if (!only) shape.push_back(static_cast<std::int64_t>(width));
    const bool is_read = table.read_rows([&](const Row& row) {
        ++shape[0];
        if (only) {
            const Scalar element = converter.convert(row, *only);
            total.see(row, element.as_float());
            elements.append(element);
            return;
        }
        for (std::size_t column = 0; column < width; ++column)
            elements.append(converter.convert(row, column));
    });
    if (!is_read) return false;
    total.finish();
    converter.finish();
    elements.move_to(allocate(type, shape));
    return true;
}

}  // namespace

void read_table(const Reader& reader, const LoadOptions& options, const Allocator& allocate) {
    Table table(reader, options);
    if (const auto shape = noted_shape(table.start())) {
        const auto* column = std::get_if<std::int64_t>(&options.part);
        if (options.part.index() != 0 &&
            (column == nullptr || *column < 0 || *column >= (*shape)[1]))
            throw Error("it is an empty table, without that column");
        allocate(options.dtype.value_or(DType::f64),
                 std::span(*shape).first(column != nullptr ? 1 : 2));
        return;
    }
    // Each of the two things that can mislead is corrected once.
    constexpr int most_readings = 3;
    for (int reading = 0; reading < most_readings; ++reading) {
        if (read_numbers(table, options, allocate)) return;
    }
    throw Error("it changed while it was read");
}

}  // namespace gk::io
