// Several loads from one array at each point. A thread takes a small rectangle, whose points share
// most of their loads.
#include <algorithm>
#include <map>
#include <optional>

#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// A gather's do not count, since neighbouring points share none of them.
int most_loads_from_a_buffer(const Accesses& accesses) {
    std::map<BufferId, int> loads;
    int most = 0;
    for (const Access& access : accesses.all) {
        if (!access.is_store && accesses.varies_fully(access) && access.adjacent != 0)
            most = std::max(most, ++loads[access.buffer]);
    }
    return most;
}

int most_points(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    if (work.accesses.repeats()) return 1;
    const bool shares_most = most_loads_from_a_buffer(work.accesses) >= tuning.many_loads;
    const int operations = tuning.operations * (shares_most ? work.tuning.shared_work_multiple : 1);
    return floor_to_power(std::min(operations / work.accesses.operations,
                                   tuning.stores / std::ssize(work.kernel.sinks)));
}

bool is_wide(const Work& work) {
    return holds(work.extent(work.kernel.parallel.back()) >= work.threads);
}

/// As a filter of small images does. With fewer loads, or a stride, memory bounds it without tiles.
bool pays_though_narrow(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const Axis& last = work.kernel.parallel.back();
    const auto skips = [&](const Access& access) {
        return step_along(work.kernel, access.offset, last, work.target.tracer)
                   .constant()
                   .value_or(1) > 1;
    };
    return most_loads_from_a_buffer(work.accesses) >= tuning.least_narrow_loads &&
           std::ranges::none_of(work.accesses.all, skips) &&
           holds(work.extent(last) >= tuning.least_rows);
}

bool applies(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const std::vector<Axis>& axes = work.kernel.parallel;
    return !work.has_folds() && axes.size() > 1 &&
           most_loads_from_a_buffer(work.accesses) >= tuning.least_loads && most_points(work) > 1 &&
           may_repeat_points(work) && (is_wide(work) || pays_though_narrow(work)) &&
           holds(work.extent(axes[axes.size() - 2]) >= tuning.least_rows);
}

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const Size columns = work.extent(work.kernel.parallel.back());
    const int lanes = dividing_lanes(columns, widest_run(work, most_lanes, most_points(work)));
    const int depth = std::min(most_points(work) / lanes, tuning.depth);
    const bool is_packed = !is_wide(work);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = work.kernel.parallel.size() - 2,
            .width = is_packed
                         ? 1
                         : power_for(columns / (tuning.blocks_a_row * lanes), warp, work.threads),
            .depth = depth,
            .is_packed = is_packed};
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "stencil tiles");
}

}  // namespace

Strategy stencil_tiles() { return {{"stencil tiles"}, applies, choose_and_build<choose, build>}; }

}  // namespace gk::plan::cuda
