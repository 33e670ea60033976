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

int most_loads_from_a_buffer(const Accesses& accesses) {
    std::map<BufferId, int> loads;
    int most = 0;
    for (const Access& access : accesses.all) {
        if (!access.is_store && accesses.varies_fully(access))
            most = std::max(most, ++loads[access.buffer]);
    }
    return most;
}

bool applies(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const std::vector<Axis>& axes = work.kernel.parallel;
    return !work.has_folds() && axes.size() > 1 &&
           most_loads_from_a_buffer(work.accesses) >= tuning.least_loads && work.most_points > 1 &&
           may_repeat_points(work) && holds(work.extent(axes.back()) >= work.threads) &&
           holds(work.extent(axes[axes.size() - 2]) >= tuning.least_rows);
}

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const Size columns = work.extent(work.kernel.parallel.back());
    const int depth = std::min(work.most_points, tuning.depth);
    const int lanes = dividing_lanes(
        columns,
        std::min(widest_run(work, most_lanes), std::max(work.most_sharing_points() / depth, 1)));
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
