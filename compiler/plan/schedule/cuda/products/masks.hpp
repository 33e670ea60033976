// Finds the rectangles of a table that a mask by position rules out, as a causal mask does all
// above the diagonal. Such a mask compares sums of coordinates, so a rectangle's corners decide.
#pragma once

#include <optional>

#include "compiler/plan/schedule/cuda/products/matrix_grid.hpp"

namespace gk::plan::cuda {

/// A `bool` that is false only if no point of the rectangle changes any fold's state. Nothing if
/// the kernel has no mask that could tell.
std::optional<ir::ValueId> may_count(MatrixGrid& grid, const Stretch& rows, const Stretch& points);

/// A `bool` that is false only if the kernel's condition has that truth nowhere in the rectangle.
/// Nothing if its corners cannot tell.
std::optional<ir::ValueId> may_be(MatrixGrid& grid, const Stretch& rows, const Stretch& points,
                                  ir::ValueId condition, bool truth);

}  // namespace gk::plan::cuda
