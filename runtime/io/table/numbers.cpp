// A table's cells as one array of numbers.
#include <fast_float/fast_float.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/io/elements.hpp"
#include "runtime/io/table/number_reader.hpp"
#include "runtime/io/table/table.hpp"
#include "runtime/io/table/totals.hpp"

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

/// Turns cells into elements of one type.
class CellConverter {
public:
    CellConverter(const Layout& layout, const LoadOptions& options)
        : layout_(layout),
          options_(options),
          type_(options.dtype.value_or(DType::f64)),
          numbers_(layout) {}

    Scalar convert(const Row& row, std::size_t column) {
        const std::optional<Number> number = numbers_.read(row, column);
        if (!number) return missing_value(row, column);
        if (type_ != DType::f64) return narrowed(*number, row, column);
        if (!options_.dtype && is_rounded(*number)) refuse_rounding(*number, row, column);
        return {DType::f64, std::bit_cast<std::uint64_t>(number->value)};
    }

    void finish() const { numbers_.finish(); }

private:
    [[nodiscard]] Scalar missing_value(const Row& row, std::size_t column) const {
        if (!is_missing(row.cells[column])) {
            throw Error(layout_.place(row, column) + ", which is not a number" +
                        (options_.part.index() == 0
                             ? "; load the numeric columns by name, or all with load_table"
                             : ""));
        }
        if (!is_float(type_)) {
            throw Error(fmt::format("{}, a missing value, and {} has no NaN for it",
                                    layout_.place(row, column), name_of(type_)));
        }
        return Scalar::of_float(std::nan(""), type_);
    }

    [[noreturn]] void refuse_rounding(const Number& number, const Row& row,
                                      std::size_t column) const {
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
    NumberReader numbers_;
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
