#include "compiler/plan/schedule/cpu/strategies.hpp"

#include <vector>

namespace gk::plan::cpu {

std::span<const Strategy> strategies() {
    static const std::vector<Strategy> all{
        // Kernels without folds.
        transposing_strips(),
        elementwise(),
        // Reductions and scans.
        packed_products(),
        packed_pairs(),
        across_rows(),
        along_rows(),
    };
    return all;
}

}  // namespace gk::plan::cpu
