// The tiles of a product's factors in shared memory. A block goes through its work in *steps*, and
// fills the tiles of later steps while it multiplies those of this one, in a ring of stages.
//
// A factor can be any work on its loads. One that is a plain, aligned load is copied without
// passing through the threads' registers.
#pragma once

#include <functional>
#include <vector>

#include "compiler/plan/schedule/cuda/products/matrix_grid.hpp"

namespace gk::plan::cuda {

/// A tile where statements can read it.
struct FilledTile {
    ArrayId array{};
    program::TileLayout layout;
};

/// What a tile takes of shared memory.
int room_for(const program::TileLayout& layout);

class Ring {
public:
    using TileId = std::size_t;

    /// `reader` is the unit that multiplies the tiles. It may still be at work on the last `lag`
    /// steps when the next begins.
    Ring(MatrixGrid& grid, MatrixUnit reader, int lag);

    /// The number of the step whose tiles are being filled.
    const ir::Affine filled_step;

    /// A tile that is filled for each step, or only once. Tiles with the same bytes share them,
    /// also where one is read across the other.
    TileId add(const Factor& factor, ir::DType element, const Stretch& side, const Stretch& depth,
               bool is_once = false);

    // The statements, in their order.

    /// Returns the room, which has at least that many bytes. The steps run from `first` to `end`.
    ArrayId start(MatrixWriter& writer, Expression first, Expression end, int least_bytes = 0);
    /// `work` may ask for the step's tiles.
    void step(MatrixWriter& writer, Expression number, const std::function<void()>& work);
    [[nodiscard]] FilledTile tile(MatrixWriter& writer, TileId id, Expression step) const;

private:
    /// Neighbours that one thread fills: 16 bytes, or fewer where their loads are not aligned.
    struct Run {
        ir::ValueId offset = 0;
        ir::Values values;
        ir::Values masked;    ///< with zeros beyond the depth
        ir::Values enclosed;  ///< and beyond the side, as a tile needs that is read both ways
        /// Where this fails, all are 0. Absent where it never does, or would differ among
        /// them.
        std::optional<ir::ValueId> valid;
        std::optional<ir::ValueId> is_own;  ///< where there are more threads than runs
    };

    struct Tile {
        Factor factor;
        program::TileLayout layout;
        bool is_once = false;
        int offset = 0;  ///< in bytes, within its stage or among those that are filled once
        std::vector<Run> runs;
    };

    /// The panels of a tile that are full, or the one that is not.
    struct Panels {
        int first = 0;
        int count = 0;
        int runs_a_line = 0;  ///< in each
        int lanes = 0;        ///< of a run
    };

    enum class Path : std::uint8_t { copied, through_registers };

    /// Where a run lies in its tile.
    struct Slot {
        ir::Affine offset, line, along;
        std::optional<ir::ValueId> is_own;
    };

    Slot slot_of(const program::TileLayout& layout, const Panels& panels, int before);
    Run run_of(const Tile& tile, const Stretch& side, const Stretch& depth, const Slot& slot,
               int lanes);
    /// The load that the run is, if it is one.
    [[nodiscard]] static const ir::Value* load_of(const MatrixWriter& writer, const Run& run);
    /// As the weights of a thin layer are, which every block reads whole.
    [[nodiscard]] bool is_small(ir::BufferId id) const;
    /// What passes through registers, if there is room to load it before the step's work.
    [[nodiscard]] ir::Values loaded_early(const MatrixWriter& writer) const;
    void fill(MatrixWriter& writer, Expression step, bool is_once, Path path) const;

    MatrixGrid& grid_;
    MatrixUnit reader_;
    int ahead_;  ///< how many steps the filling is
    std::vector<Tile> tiles_;
    int once_bytes_ = 0;
    int stage_bytes_ = 0;
    ArrayId room_{};
    Expression end_{};
};

}  // namespace gk::plan::cuda
