// Reductions and scans of one row at a time. A reduction keeps a state for each lane of several
// vectors, and combines them at the row's end.
#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/cpu/strips.hpp"

namespace gk::plan::cpu {
namespace {

bool applies(const Work& work) { return work.has_folds(); }

Strips choose(const Work& work) {
    const bool in_vectors = work.may_use_vectors_along(ir::axis_set(work.kernel.inner));
    return {.name = "along rows",
            .inner_width = tuning.along.width,
            .lanes_along = true,
            .serial = work.scans() || !in_vectors,
            .prefetches = work.may_split() && in_vectors};
}

}  // namespace

Strategy along_rows() {
    return {{"along rows", "along rows, split"}, applies, choose_and_build<choose, build_strips>};
}

}  // namespace gk::plan::cpu
