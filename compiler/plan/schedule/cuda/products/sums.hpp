// A thread's share of the sums of one product.
//
// A long chain of additions in `f32` would lose digits. So such sums are *settled* after each short
// run of terms: they move into totals, and keep only what those could not take, as in Kahan's
// method. Where matrix instructions for `f64` are fast, they take `f32` factors too, and need none
// of that.
#pragma once

#include <optional>

#include "compiler/plan/schedule/cuda/products/ring.hpp"

namespace gk::plan::cuda {

/// After how many of its `terms` a product of such factors must be settled, if at all.
std::optional<int> settling_run(ir::DType element, ir::Size terms, const Tuning& tuning);

class Sums {
public:
    Sums(MatrixGrid& grid, ir::DType element, MatrixUnit unit, int columns, std::optional<int> run);

    /// The sum so far, as of the last `bind`.
    [[nodiscard]] ir::ValueId at(program::SumPlace place) const {
        return values_[place.index(columns_)];
    }

    // The statements.

    /// Makes the sums, as zeros.
    void declare(MatrixWriter& writer);
    /// Adds all the products of two tiles. A group may still be at work on the last `lag` of them.
    void add(MatrixWriter& writer, const FilledTile& left, const FilledTile& right, int lag = 0);
    /// The same, where the thread holds the left factor in an array that is laid out as sums are.
    void add(MatrixWriter& writer, ArrayId left, const FilledTile& right);
    /// As `declare` and then `add`, but it spares a group the zeros.
    void start(MatrixWriter& writer, const FilledTile& left, const FilledTile& right);
    /// Multiplies the sums of each of the thread's rows by that row's factor.
    void scale(MatrixWriter& writer, const Expressions& factors) const;
    /// Waits for all that has been added, and gives the values of `at` their meaning.
    void bind(MatrixWriter& writer) const;

private:
    [[nodiscard]] std::vector<ArrayId> arrays() const;
    void multiply(MatrixWriter& writer, program::MultiplyTiles product, int lag) const;
    void settle(MatrixWriter& writer) const;

    MatrixUnit unit_;
    ir::DType result_type_;
    ir::DType type_;
    int slabs_;
    int columns_;
    std::optional<int> run_;
    ir::Values values_;
    ArrayId sums_{};
    std::optional<ArrayId> totals_;
};

}  // namespace gk::plan::cuda
