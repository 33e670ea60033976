// What the pairs of a kernel's rows and points have in common within their nests. In a sum over k
// of f(a[i, k], b[j, k]), each a[i, k] serves every point j, and each b[j, k] every row i.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda {

/// A nest of runs, around a nest of the points of a run.
struct NestedRuns {
    ir::ValueId run = 0;  ///< the two positions
    ir::ValueId point = 0;
};

struct SharedOperand {
    ir::ValueId value = 0;
    NestedRuns nest;
    /// It varies with the last parallel axis, or else with the inner one.
    bool is_of_rows = false;
    /// Its loads run through neighbours along that axis, and not along the nest's.
    bool runs_across = false;
};

struct SharedOperands {
    std::vector<SharedOperand> all;  ///< each takes in as much work as it can
    std::int64_t pair_bytes = 0;     ///< of the states of all the nests, for one pair
};

/// Of a kernel with parallel axes and one inner axis. Nothing if some nest's loads differ for each
/// pair, or if no operand is shared.
std::optional<SharedOperands> shared_operands(const Work& work);

}  // namespace gk::plan::cuda
