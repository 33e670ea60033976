// Only a plain, aligned load goes into a tile without passing through registers. Any other factor
// of a large product would be worked out again for each tile, and hold up the matrix units. So it
// is first copied into rows that are aligned, and filled up with zeros.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cuda {

/// Adds the launches that make the copies to the plan, and returns the kernel that uses them.
/// Nothing if none is needed, or if they would not pay.
std::optional<ir::Kernel> with_copied_factors(const Work& work, const PlainProducts& found);

/// The load of that type which the factor is, but for a cast. Nothing if it is more than that.
std::optional<ir::ValueId> load_of(const ir::Kernel& kernel, const Factor& factor,
                                   ir::DType element);

/// A dense array with a line for each place along the axes. Each has `length` elements, and then
/// zeros up to `pitch`.
struct PaddedLines {
    std::vector<ir::Axis> axes;
    ir::Size length, pitch;
    ir::DType element;
};

/// Adds a launch that fills a new buffer with what `element` gives for each line and place in it.
ir::BufferId add_padded_copy(const Work& work, const PaddedLines& lines,
                             const std::function<ir::ValueId(ir::KernelBuilder&, const ir::Index&,
                                                             const ir::Affine&)>& element);

}  // namespace gk::plan::cuda
