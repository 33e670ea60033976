// What becomes of the states of a product kernel's folds. Mostly its own sinks take them. But where
// the rows are too few to fill the device, the inner axes are *split* into parts for several
// blocks, which store their states, and a second launch combines those.
#pragma once

#include <vector>

#include "compiler/plan/schedule/cuda/products/matrix_grid.hpp"

namespace gk::plan::cuda {

/// How a block's steps, or its tiles of points, are shared out.
struct Split {
    ir::Size parts;
    ir::Size steps_a_part;
    bool is_split = false;
};

/// Into as many parts as make `wanted` blocks, if that is at least `least_parts` and leaves each
/// `least_steps`.
Split split_among_blocks(ir::Size steps, ir::Size blocks, std::int64_t wanted, int least_steps,
                         int least_parts);

class Results {
public:
    /// `part` is the block's.
    Results(MatrixGrid& grid, const Split& split, ir::Affine part);

    /// Adds the sinks of the row at those coordinates, given the state of each fold.
    void add(const Coordinates& row, const std::vector<ir::Values>& states,
             std::optional<ir::ValueId> valid);
    /// Takes the grid's launch, and gives the last. One that must come before goes to the plan.
    [[nodiscard]] Launch last_launch(Launch launch) const;

private:
    [[nodiscard]] ir::Kernel combining_kernel() const;

    MatrixGrid& grid_;
    const Work& work_;
    Split split_;
    ir::Affine part_;
    std::vector<std::vector<ir::BufferId>> scratch_;  ///< for each part of each fold's state
};

}  // namespace gk::plan::cuda
