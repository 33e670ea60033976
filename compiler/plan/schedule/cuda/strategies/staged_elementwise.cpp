// Points of several elements that no vector holds evenly, as x, y and z are. The block moves them
// through shared memory, so that the device's memory sees only whole vectors.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

std::vector<Traversal> traversals_of(const Work& work) {
    return find_traversals(work.kernel, work.kernel.parallel, work.target);
}

/// Nothing if no buffer needs staging, or there is no room for it.
std::optional<RowTiling> fitting_tiling(const Work& work) {
    const Tuning::Elementwise& tuning = work.tuning.elementwise;
    const std::vector<Traversal> traversals = traversals_of(work);
    for (const Traversal& each : traversals) {
        if (!is_interleaved(each) || vector_bytes % each.point_bytes() == 0) continue;
        const RowTiling tiling{
            .teams = small_block(work.threads, work.limits),
            .copies = std::min({floor_to_power(tuning.staged_bytes / each.point_bytes()),
                                tuning.staged_points, work.most_sharing_points()})};
        if (fit_in_shared_memory(traversals, tiling.teams * tiling.copies, work.limits))
            return tiling;
    }
    return std::nullopt;
}

bool applies(const Work& work) {
    return !work.has_folds() && !work.accesses.reads_what_it_writes && fitting_tiling(work);
}

RowTiling choose(const Work& work, int /*most_lanes*/) { return fitting_tiling(work).value(); }

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    const int tile = tiling.teams * tiling.copies;
    Grid grid(work, tiling.groups(work), tiling.teams);
    grid.layout.rows = grid.rows(tiling, grid.block, grid.thread);
    for (const Traversal& traversal : traversals_of(work))
        grid.stage(traversal, grid.block * tile, work.target.tracer.size(tile),
                   grid.builder.fixed(work.rows), tile);
    grid.spread_body();
    return std::move(grid).finish(
        fmt::format("elementwise, staged: {} points a thread", tiling.copies), false, write_map);
}

}  // namespace

Strategy staged_elementwise() {
    return {{"elementwise, staged"}, applies, choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
