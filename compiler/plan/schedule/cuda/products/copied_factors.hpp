// Only a plain, aligned load goes into a tile without passing through registers. Any other factor
// of a large product would be worked out again for each tile, and hold up the matrix units. So it
// is first copied into rows that are aligned, and filled up with zeros.
#pragma once

#include <optional>

#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cuda {

/// Adds the launches that make the copies to the plan, and returns the kernel that uses them.
/// Nothing if none is needed, or if they would not pay.
std::optional<ir::Kernel> with_copied_factors(const Work& work, const PlainProducts& found);

}  // namespace gk::plan::cuda
