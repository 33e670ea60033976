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
    return floor_to_power(std::min(tuning.operations / work.accesses.operations,
                                   tuning.stores / std::ssize(work.kernel.sinks)));
}

bool applies(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const std::vector<Axis>& axes = work.kernel.parallel;
    return !work.has_folds() && axes.size() > 1 &&
           most_loads_from_a_buffer(work.accesses) >= tuning.least_loads && most_points(work) > 1 &&
           may_repeat_points(work) && holds(work.extent(axes.back()) >= work.threads) &&
           holds(work.extent(axes[axes.size() - 2]) >= tuning.least_rows);
}

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const Size columns = work.extent(work.kernel.parallel.back());
    const int lanes = dividing_lanes(columns, widest_run(work, most_lanes, most_points(work)));
    const int depth = std::min(most_points(work) / lanes, tuning.depth);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = work.kernel.parallel.size() - 2,
            .width = power_for(columns / (tuning.blocks_a_row * lanes), warp, work.threads),
            .depth = depth};
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "stencil tiles");
}

}  // namespace

Strategy stencil_tiles() { return {{"stencil tiles"}, applies, choose_and_build<choose, build>}; }

}  // namespace gk::plan::cuda
