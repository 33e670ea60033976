// What the strategies for products share: a grid whose threads hold sums as program/matrix.hpp
// says, and a writer for the statements around its values.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/grid.hpp"
#include "compiler/plan/schedule/product_structure.hpp"
#include "compiler/program/matrix.hpp"

namespace gk::plan::cuda {

using program::MatrixUnit;
using Tiling = Tuning::Products::Tiling;

inline ProductSearch search_in(const Work& work) {
    return {work.kernel, work.accesses, work.target, work.tuning.products.long_side};
}

/// The best unit that the device has for factors of this type.
MatrixUnit unit_for(ir::DType element, const DeviceLimits& limits);

/// A place along a side. It is in range even where it is not valid.
struct Place {
    ir::Affine position;
    std::optional<ir::ValueId> valid;
};

/// Values for some of the axes, and some of the nests' positions, of the kernel being scheduled.
struct Coordinates {
    std::map<std::uint32_t, ir::Affine> axes;  ///< by Axis::id
    std::map<ir::ValueId, ir::Affine> positions;
};

/// A block's stretch of a side.
struct Stretch {
    Side side;
    ir::Affine first;
    int length = 0;
};

/// Values are renumbered before they are written. This takes the numbers that the grid gave.
class MatrixWriter {
public:
    MatrixWriter(BlockWriter& block, const ir::Values& kept);

    BlockWriter& block;

    [[nodiscard]] ir::ValueId renumbered(ir::ValueId id) const { return numbers_.at(id); }
    [[nodiscard]] ir::Values renumbered(const ir::Values& ids) const;
    Expression place(ir::ValueId id) { return block.place(renumbered(id)); }
    Expressions place(const ir::Values& ids) { return block.place(renumbered(ids)); }
    void bind(ir::ValueId given, Expression meaning) {
        block.bind_given(renumbered(given), meaning);
    }
    /// In the index type.
    Expression number(std::int64_t value) { return block.number(value, block.kernel.index_type); }
    Expression count(Expression left, program::Count::Op op, std::int64_t right) {
        return block.count(left, op, number(right));
    }
    void place_sinks() { block.place_sinks(block.sinks(ir::Sink::When::per_row)); }

private:
    std::map<ir::ValueId, ir::ValueId> numbers_;
};

class MatrixGrid {
public:
    /// The blocks are numbered as an array of these sizes is, after the batch's own.
    MatrixGrid(const Work& work, const Tiling& tiling, const std::vector<ir::Axis>& batch,
               const ir::Shape& counts);

    const Work& work;
    const Tiling tiling;

private:
    Grid grid_;

public:
    ir::KernelBuilder& builder;
    const ir::Affine& thread;
    Coordinates of_batch;  ///< the block's
    ir::Index tile;        ///< the block's place among the `counts`

    /// Statements can use only the values that are kept.
    ir::ValueId keep(ir::ValueId id);
    ir::Values keep(ir::Values ids);
    /// A new value that statements are to supply. It is kept.
    ir::ValueId given(ir::DType type);
    ir::ValueId given_index() { return given(builder.kernel.index_type); }

    /// Those coordinates, and the side's at that position.
    Coordinates with(Coordinates coordinates, const Side& side, const ir::Affine& position);
    /// Copies values of the kernel being scheduled, which must vary with no other coordinates.
    ir::Copier copier(const Coordinates& coordinates, ir::Copier::Hook hook = {});
    /// `lanes` neighbours from that offset in the stretch on. It is a multiple of `lanes`.
    std::vector<Place> run(const Stretch& stretch, const ir::Affine& offset, int lanes);

    /// Within the block, of the thread's own row or column with that number.
    ir::Affine own_row(int row);
    ir::Affine own_column(int column);
    /// The places of all the thread's own columns.
    std::vector<Place> own_columns(const Stretch& stretch);

    /// The factor's parts multiplied together, and by `first` if there is one.
    ir::ValueId multiplied(ir::Copier& copy, const Factor& factor, ir::DType type,
                           std::optional<ir::ValueId> first = {});
    /// A product's result, given the sum of its factors' products.
    ir::ValueId scaled(ir::Copier& copy, const Product& product, ir::ValueId sum);

    Launch finish(std::string description, const std::function<void(MatrixWriter&)>& write) &&;

private:
    std::uint64_t givens_ = 0;
};

/// The least side of a tile that has so many. It records a guard.
inline int rounded_up(ir::Size size) {
    return program::tile_multiple * pinned(ceil_div(size, program::tile_multiple));
}

}  // namespace gk::plan::cuda
