// Tiles for an array whose sides are no multiples of a tile's. Whole tiles cover its inside, and
// the first blocks do the *frame* around them point by point.
//
// Each row of a tile starts at a boundary of the results' vectors, wherever the array's row starts.
// So a tile is sheared by an amount that is known when it is compiled, and its accesses stay wide.
#pragma once

#include <optional>
#include <string_view>

#include "compiler/plan/schedule/cuda/grid.hpp"

namespace gk::plan::cuda {

/// Whether such tiles of two axes would leave only a thin frame.
bool fits_frame(const Work& work, const RowTiling& tiling);

/// Nothing if the stores of its runs could not be made wide.
std::optional<Launch> build_framed(const Work& work, const RowTiling& tiling, std::string_view name,
                                   bool fetches_widely);

}  // namespace gk::plan::cuda
