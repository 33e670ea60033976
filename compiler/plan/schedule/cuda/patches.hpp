// A stencil's tile in the registers of a block. Each thread keeps a *patch* of the tile's cells.
// Before each pass, the cells that other threads need go through shared memory.
//
// A tile has one or two axes. Along the first axis of a volume, it moves plane by plane.
#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "compiler/plan/schedule/cuda/grid.hpp"
#include "compiler/plan/schedule/stencil.hpp"

namespace gk::plan::cuda {

/// A field, and a place counted from a patch's first.
using Cell = std::pair<std::size_t, Stencil::Offset>;

inline constexpr int last_stencil_axis = most_stencil_axes - 1;
/// Along the last axis: a vector of `f32`.
inline constexpr int patch_width = 4;

inline int volume(const Stencil::Offset& box) { return box[0] * box[1] * box[2]; }
std::vector<Stencil::Offset> places_in(const Stencil::Offset& box);
Stencil::Offset moved(Stencil::Offset place, const Stencil::Offset& distance);

struct Patches {
    Stencil::Offset patch{1, 1, 1};
    Stencil::Offset threads{1, 1, 1};
    int passes = 1;
    Stencil::Offset rim{};  ///< what those passes leave stale at each end

    [[nodiscard]] int core(int axis) const { return patch[axis] * threads[axis] - 2 * rim[axis]; }
    /// Returns whether a core is left.
    bool set_passes(const Stencil& stencil, int count);
    /// The same cell as its own thread knows it, and how many threads further on that is.
    [[nodiscard]] std::pair<Cell, int> home_of(Cell cell) const;
    /// The cells that a patch reads of other patches.
    [[nodiscard]] std::set<Cell> borrowed(const Stencil& stencil) const;
    /// The cells of a patch that others read.
    [[nodiscard]] std::set<Cell> lent(const Stencil& stencil) const;
    /// As in "8 x 32 threads with 8 x 4 cells each".
    [[nodiscard]] std::string description(const Stencil& stencil) const;
};

/// A launch whose blocks each take a tile, or several blocks one if `parts` is more than 1.
class PatchGrid {
public:
    PatchGrid(const Stencil& stencil, const Work& work, const Patches& patches, ir::Size parts);

    static ir::Shape count_tiles(const Stencil& stencil, const Work& work, const Patches& patches);

    Grid grid;
    ir::Affine part;

    /// Returns the value's place among the schedule's own.
    std::size_t keep(ir::ValueId value);
    /// A new `given` of that field's type, likewise.
    std::size_t keep_given(std::size_t field);
    [[nodiscard]] ir::ValueId kept(std::size_t place) const { return grid.schedule.own[place]; }
    /// Its coordinates along the tile's axes. It is valid if it lies in the core.
    Point point_at(const Stencil::Offset& place);

    /// Writes each lent cell into new shared memory, and returns each borrowed one. Unless
    /// `is_room_free`, a barrier first lets the last pass finish its reading.
    std::map<Cell, Expression> exchange(BlockWriter& w, const std::map<Cell, Expression>& own,
                                        bool is_room_free) const;

private:
    const Stencil& stencil_;
    const Patches& patches_;
    std::array<std::vector<Point>, most_stencil_axes> places_;
};

/// In streamed_planes.cpp. It makes just the layout's number of passes.
Launch stream_planes(const Stencil& stencil, const Work& work, const Patches& patches);

}  // namespace gk::plan::cuda
