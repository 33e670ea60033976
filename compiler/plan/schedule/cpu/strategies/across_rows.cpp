// Reductions and scans in which each lane of a vector has a row of its own.
#include <algorithm>

#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/cpu/strips.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;

/// How many accesses at each point would jump through memory along that axis.
auto jumps_along(const Work& work, const Axis& axis) {
    return std::ranges::count_if(work.accesses.all, [&](const Access& access) {
        return (access.axes & axis_set(work.kernel.inner)) != 0 && access.varies_with(axis) &&
               !access.runs_along(axis);
    });
}

bool applies(const Work& work) {
    if (!work.has_folds() || work.kernel.parallel.empty()) return false;
    const Axis& along = work.kernel.inner.back();
    const Axis& across = work.kernel.parallel.back();
    if (work.accesses.weight(along) != work.accesses.weight(across))
        return work.accesses.weight(across) > work.accesses.weight(along);
    return !work.scans() && jumps_along(work, across) <= jumps_along(work, along) &&
           holds(work.target.tracer.at(across.extent) >= tuning.across.least_rows);
}

Strips choose(const Work& work) {
    const bool is_light = work.may_split() && work.may_use_vectors() &&
                          work.accesses.operations <= tuning.across.light_operations;
    return {.name = "across rows",
            .row_width = is_light ? tuning.across.light_width : tuning.across.width,
            .inner_width = is_light ? tuning.across.light_lines : 1,
            .serial = !work.may_use_vectors()};
}

}  // namespace

Strategy across_rows() {
    return {{"across rows", "across rows, split"}, applies, choose_and_build<choose, build_strips>};
}

}  // namespace gk::plan::cpu
