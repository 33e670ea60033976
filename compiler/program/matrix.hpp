// How the operands and the sums of a product of tiles are laid out. headers/tile.cuh is the same
// for device code.
//
// The sums have rows and columns. A block's rows come in *slabs*, in each of which a warp has 16
// rows. Of those, the thread with the number 4 * g + t in its warp has the rows g and g + 8, and of
// every 8 columns it has 2 * t and 2 * t + 1. That is where NVIDIA's matrix instructions leave
// them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "compiler/ir/dtype.hpp"

namespace gk::program {

/// What does the multiplying.
enum class MatrixUnit : std::uint8_t {
    thread,  ///< ordinary arithmetic
    warp,    ///< `mma.sync`, from sm_80 on
    group,   ///< `wgmma`, on sm_90 alone. Four warps start it, and it runs beside them.
};

inline const char* plural_of(MatrixUnit unit) {
    return unit == MatrixUnit::thread ? "threads" : unit == MatrixUnit::warp ? "warps" : "groups";
}

inline constexpr int rows_a_warp = 16;
inline constexpr int warps_a_group = 4;
/// The neighbouring threads that share rows.
inline constexpr int quad = 4;
/// A tile's sizes are multiples of this.
inline constexpr int tile_multiple = 16;
inline constexpr int tile_alignment = 1024;

/// One operand in shared memory: `depth` terms for each of `side` rows or columns.
///
/// It is stored in *lines* of neighbours, which are cut into panels at most 128 bytes wide. The
/// last may be part empty, since narrower ones would be filled a sector at a time. Within a panel,
/// the runs of 16 bytes change places by the number of their line, so that reading down the lines
/// meets every bank.
struct TileLayout {
    ir::DType element = ir::DType::f32;
    int side = 0;
    int depth = 0;
    bool runs_across = false;  ///< neighbours in memory lie along the side, and not the depth

    [[nodiscard]] int lines() const { return runs_across ? depth : side; }
    [[nodiscard]] int line_bytes() const { return (runs_across ? side : depth) * size_of(element); }
    [[nodiscard]] int panel_bytes() const { return line_bytes() > 64 ? 128 : line_bytes(); }
    [[nodiscard]] int bytes() const {
        return (line_bytes() + panel_bytes() - 1) / panel_bytes() * panel_bytes() * lines();
    }
    bool operator==(const TileLayout&) const = default;
};

/// One of a thread's sums. It has them in the order of slabs, then of columns by the eight.
struct SumPlace {
    int row = 0;     ///< among the thread's own, which are two in each slab
    int column = 0;  ///< among the thread's own, which are a quarter of all

    [[nodiscard]] int index(int columns) const {
        return row / 2 * columns / 2 + column / 2 * 4 + row % 2 * 2 + column % 2;
    }
    // How far it lies from the thread's first.
    [[nodiscard]] int row_offset(int warps) const {
        return row / 2 * warps * rows_a_warp + row % 2 * rows_a_warp / 2;
    }
    [[nodiscard]] int column_offset() const { return column / 2 * 2 * quad + column % 2; }
};

/// On the CPU, a block's factors are *packed*: copied into arrays that lie like this, as its totals
/// do. A line of the right factor is a term's, and a line of the totals is a row's.
struct PackedLayout {
    /// Any machine's tile of registers divides these, and so must a block's capacity.
    static constexpr int row_multiple = 12;
    static constexpr int column_multiple = 16;
    /// With this gap, lines do not compete for the same sets of the cache.
    static constexpr int gap = 16;

    int rows = 0, columns = 0, depth = 0;
    int run = 0;  ///< how many terms are added in one chain
    /// A line of the left factor is a term's, and not a row's.
    bool left_runs_across = false;
    bool squares_differences = false;  ///< of the two factors, in place of multiplying them

    [[nodiscard]] int left_row_step() const { return left_runs_across ? 1 : depth + gap; }
    [[nodiscard]] int left_term_step() const { return left_runs_across ? rows + gap : 1; }
    [[nodiscard]] int left_elements() const { return (rows + gap) * (depth + gap); }
    [[nodiscard]] int pitch() const { return columns + gap; }
};

}  // namespace gk::program
