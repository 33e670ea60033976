// Any kernel without folds, in long strips along its last axis.
#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/cpu/strips.hpp"

namespace gk::plan::cpu {
namespace {

bool applies(const Work& work) { return !work.has_folds(); }

Strips choose(const Work& work) {
    const std::span<const ir::Axis> axes = work.kernel.parallel;
    return {.name = "elementwise",
            .row_width = tuning.elementwise_width,
            .serial = !work.may_use_vectors_along(ir::axis_set(axes.last(axes.empty() ? 0 : 1)))};
}

}  // namespace

Strategy elementwise() {
    return {{"elementwise"}, applies, choose_and_build<choose, build_strips>};
}

}  // namespace gk::plan::cpu
