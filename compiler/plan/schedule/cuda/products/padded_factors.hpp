// Lines of halves whose length is no multiple of a vector's cannot be copied straight into tiles.
// Where a folded product reads each many times, they are first copied into longer lines that end in
// zeros. That may be so of the right factors alone. `copied_factors.hpp` does the same for plain
// products.
#pragma once

#include <optional>

#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cuda {

struct PaddedFactors {
    ir::Kernel kernel;  ///< with the same axes, which loads from the copies
    /// How far the factors may now be read: the tables' along their depth, and the second
    /// products' along the features.
    ir::Size left_depth, right_depth, features;
};

/// Adds the launches that make the copies to the plan. Nothing if none is needed, or would pay.
std::optional<PaddedFactors> with_padded_factors(const Work& work, const FoldedProducts& found);

}  // namespace gk::plan::cuda
