// Several loads from one array at each point. A thread takes a small rectangle, whose points share
// most of their loads.
#include <algorithm>
#include <optional>

#include "compiler/plan/schedule/cuda/frames.hpp"
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/shared_loads.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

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
           most_loads_from_a_buffer(work.accesses) >= tuning.least_loads &&
           most_stencil_points(work) > 1 && may_repeat_points(work) &&
           (is_wide(work) || pays_though_narrow(work)) &&
           holds(work.extent(axes[axes.size() - 2]) >= tuning.least_rows);
}

RowTiling with_lanes(const Work& work, int lanes) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    const Size columns = work.extent(work.kernel.parallel.back());
    const bool is_packed = !is_wide(work);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = work.kernel.parallel.size() - 2,
            .width = is_packed
                         ? 1
                         : power_for(columns / (tuning.blocks_a_row * lanes), warp, work.threads),
            .depth = std::min(most_stencil_points(work) / lanes, tuning.depth),
            .is_packed = is_packed};
}

/// With longer runs than the `aligned` ones that all rows have, if those are worth a frame.
std::optional<RowTiling> framed(const Work& work, int aligned, int widest) {
    const Tuning::Frames& tuning = work.tuning.frames;
    const int gain = work.accesses.operations >= tuning.heavy_operations ? 2 : tuning.least_gain;
    if (widest < gain * aligned || !is_wide(work) ||
        !shares_loads(work, work.kernel.parallel.size() - 2))
        return std::nullopt;
    for (int lanes = widest; lanes >= gain * aligned; lanes /= 2) {
        RowTiling tiling = with_lanes(work, lanes);
        tiling.framing = RowTiling::Framing::sheared;
        if (fits_frame(work, tiling)) return tiling;
    }
    return std::nullopt;
}

/// Where a few threads would each work for long, the rest of the device is given a share.
RowTiling spread_out(const Work& work, RowTiling tiling) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    if (work.accesses.operations * tiling.rows_per_team() <= tuning.long_operations) return tiling;
    while (tiling.depth > 1 &&
           holds(tiling.groups(work) < tuning.least_waves * work.resident_blocks()))
        tiling.depth /= 2;
    return tiling;
}

RowTiling choose(const Work& work, int most_lanes) {
    const int widest = widest_run(work, most_lanes, most_stencil_points(work));
    const int aligned = dividing_lanes(work.extent(work.kernel.parallel.back()), widest);
    return spread_out(work, framed(work, aligned, widest).value_or(with_lanes(work, aligned)));
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "stencil tiles");
}

}  // namespace

Strategy stencil_tiles() {
    return {{"stencil tiles", "stencil tiles, framed"}, applies, choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
