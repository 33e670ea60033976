#include "compiler/plan/schedule/cuda/strategies.hpp"

#include <vector>

namespace gk::plan::cuda {

std::span<const Strategy> strategies() {
    static const std::vector<Strategy> all{
        // Kernels without folds.
        small_elementwise(),
        transposing_tiles(),
        staged_elementwise(),
        stencil_tiles(),
        shared_bins(),
        cached_bins(),
        shared_tables(),
        gathering_tiles(),
        elementwise(),
        // Reductions and scans.
        tallied_rows(),
        few_pairs(),
        tiled_products(),
        folded_products(),
        small_rows(),
        tiled_pairs(),
        all_pairs(),
        sliding_windows(),
        turning_rows(),
        column_reductions(),
        column_scans(),
        row_reductions(),
        row_scans(),
    };
    return all;
}

}  // namespace gk::plan::cuda
