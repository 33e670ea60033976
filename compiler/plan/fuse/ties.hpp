// An array that meets its own maximum again, as in `y - max(y)` or that one's gradient, must tie
// with it exactly. Where two launches or two passes each work it out, a GPU might fuse its products
// into sums in different ways. So none of them is fused.
#pragma once

#include <vector>

#include "compiler/plan/fuse/rescaling.hpp"

namespace gk::plan {

/// By node: whether it is a product that must be rounded by itself for that reason.
std::vector<bool> products_under_ties(const ir::Segment& segment, const Shapes& shapes,
                                      const Cuts& cuts, const Products& products,
                                      const Rescaling& rescaling);

}  // namespace gk::plan
