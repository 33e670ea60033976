// How much the neighbouring points of a kernel without folds have in common, as a stencil's do.
// `second` is the place of the axis that a rectangle of points has besides the last.
#pragma once

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda {

/// At one point. A gather's do not count, since neighbouring points share none of them.
int most_loads_from_a_buffer(const Accesses& accesses);
/// That a thread may take, where they share most of their loads.
int most_stencil_points(const Work& work);
/// That a thread loads for a rectangle of points, away from the array's edges.
int bytes_of_rectangle(const Work& work, std::size_t second, int depth, int lanes);
bool shares_loads(const Work& work, std::size_t second);

}  // namespace gk::plan::cuda
