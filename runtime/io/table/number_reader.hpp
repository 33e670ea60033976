// The numbers in a table's cells, whose spelling may depend on that of other cells.
#pragma once

#include "compiler/ir/scalar.hpp"
#include "runtime/io/table/cells.hpp"
#include "runtime/io/table/layout.hpp"

namespace gk::io {

/// Every integer below this has an f64 of its own.
inline constexpr double exact_integers = 0x1p53;

/// The integer that `text` spells, if 64 bits hold it.
std::optional<ir::Scalar> parse_integer(std::string_view text);
/// Whether the number is written as an integer, and its `value` is not that integer.
bool is_rounded(const Number& number);

/// Holds all the cells that it reads to one decimal mark.
class NumberReader {
public:
    explicit NumberReader(const Layout& layout) : layout_(layout) {}

    /// Nothing for a cell that is no number. Its `plain` lasts until the next call.
    std::optional<Number> read(const Row& row, std::size_t column);
    /// Throws if no cell has settled what 1.234 means.
    void finish() const;

private:
    /// The other reading of 1,234, for a column that also has such as 1,234.5.
    Number ungrouped(const Number& number);
    void note_mark(const Number& number, const Row& row, std::size_t column);

    const Layout& layout_;
    std::string spare_;
    char mark_ = 0;
    bool is_sure_of_mark_ = false;
    std::string first_doubt_;
};

}  // namespace gk::io
