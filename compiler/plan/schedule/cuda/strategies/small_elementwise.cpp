// Elementwise work that is over before a tuned kernel would have compiled. A thread takes one
// point, so that all sizes share the code.
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

bool applies(const Work& work) {
    return !work.has_folds() && (work.kernel.parallel.empty() || work.target.is_small(work.kernel));
}

RowTiling choose(const Work& work, int /*most_lanes*/) { return {.teams = work.threads}; }

}  // namespace

Strategy small_elementwise() {
    return {{"elementwise"}, applies, choose_and_build<choose, build_flat>};
}

}  // namespace gk::plan::cuda
