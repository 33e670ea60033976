// Any kernel without folds, as one flat run of points that threads take in vectors.
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

bool applies(const Work& work) { return !work.has_folds(); }

}  // namespace

Strategy elementwise() {
    return {{"elementwise"}, applies, choose_and_build<choose_flat, build_flat>};
}

}  // namespace gk::plan::cuda
