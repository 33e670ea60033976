// An operand that runs along the last axis but one. Short strips that lie below each other use up
// its cache lines before they are evicted.
#include <algorithm>
#include <vector>

#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/cpu/strips.hpp"

namespace gk::plan::cpu {
namespace {

bool applies(const Work& work) {
    const std::vector<ir::Axis>& axes = work.kernel.parallel;
    if (work.has_folds() || axes.size() < 2) return false;
    return std::ranges::any_of(work.accesses.all, [&](const Access& access) {
        return work.accesses.varies_fully(access) && !access.runs_along(axes.back()) &&
               access.runs_along(axes[axes.size() - 2]);
    });
}

Strips choose(const Work& work) {
    return {.name = "elementwise",
            .row_width = tuning.transposing_width,
            .downward = true,
            .serial = !work.may_use_vectors()};
}

}  // namespace

Strategy transposing_strips() {
    return {{"elementwise"}, applies, choose_and_build<choose, build_strips>};
}

}  // namespace gk::plan::cpu
