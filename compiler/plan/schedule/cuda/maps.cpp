#include "compiler/plan/schedule/cuda/maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/plan/schedule/cuda/frames.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Threads without a first point return at once, so that point needs no guard.
void return_early(Grid& grid) {
    const std::optional<ValueId> first = grid.layout.rows[0].valid;
    grid.schedule.active = first;
    for (Point& row : grid.layout.rows) {
        if (row.valid == first) row.valid.reset();
    }
}

}  // namespace

bool is_interleaved(const Traversal& traversal) {
    const int bytes = traversal.point_bytes();
    const bool loads_well = bytes <= vector_bytes || bytes % vector_bytes == 0;
    return traversal.bundle > 1 && (traversal.is_written || !loads_well);
}

std::vector<InterleavedStore> interleaved_stores(const Work& work) {
    std::vector<InterleavedStore> stores;
    for (const Access& access : work.accesses.all) {
        const std::int64_t step =
            step_along(work.kernel, access.offset, work.kernel.parallel.back(), work.target.tracer)
                .constant()
                .value_or(0);
        if (access.is_store && step > 1) stores.push_back({access.bytes, step * access.bytes});
    }
    return stores;
}

int widest_run(const Work& work, int most_lanes, int most_points) {
    const Accesses& accesses = work.accesses;
    const int for_random = accesses.has_random && !accesses.repeats() ? randoms_a_call : 1;
    int lanes = std::min({most_lanes, work.vector_lanes(work.kernel.parallel.back()),
                          std::max(most_points, for_random)});
    for (const Traversal& each : find_traversals(work.kernel, work.kernel.parallel, work.target)) {
        if (is_interleaved(each) && vector_bytes % each.point_bytes() == 0)
            lanes = std::min(lanes, vector_bytes / each.point_bytes());
    }
    // The parts of complex numbers are interleaved so, also where they fill no array in order.
    for (const InterleavedStore& store : interleaved_stores(work)) {
        if (vector_bytes % store.step_bytes == 0)
            lanes = std::min<int>(lanes, vector_bytes / store.step_bytes);
    }
    return lanes;
}

bool may_repeat_points(const Work& work) {
    return !work.accesses.has_scatter && !work.accesses.reads_what_it_writes;
}

RowTiling choose_flat(const Work& work, int most_lanes) {
    const Accesses& accesses = work.accesses;
    const Tuning::Elementwise& tuning = work.tuning.elementwise;
    RowTiling tiling{.teams = work.threads,
                     .lanes = widest_run(work, most_lanes, work.most_sharing_points())};
    if (accesses.reads_what_it_writes && accesses.has_position) return tiling;
    const int bytes =
        accesses.has_scatter ? tuning.scattering_bytes_in_flight : tuning.bytes_in_flight;
    const int wanted =
        bytes / std::max(tiling.lanes * accesses.loaded_bytes(), tuning.least_run_bytes);
    tiling.copies = std::min(floor_to_power(std::max(wanted, tuning.least_points / tiling.lanes)),
                             std::max(work.most_points / tiling.lanes, 1));
    return tiling;
}

void lay_flat(Grid& grid, const Work& work, const RowTiling& tiling, const Affine& group) {
    grid.layout.rows = grid.rows(tiling, group, grid.thread);
    if (tiling.lanes == 1) return;
    const Affine offset = grid.builder.at_most(grid.block, 1) * tiling.teams + grid.thread;
    grid.layout.leftovers = {grid.leftover(work.kernel.parallel, offset, tiling.lanes)};
}

std::optional<Launch> finish_flat(Grid&& grid, const Work& work, const RowTiling& tiling,
                                  std::string_view name, const Write& write) {
    grid.spread_body();
    std::optional<Launch> launch = std::move(grid).finish(
        fmt::format("{}: {} x {} elements a thread", name, tiling.copies, tiling.lanes),
        tiling.lanes > 1, write);
    if (launch) launch->is_flat = !work.accesses.has_position;
    return launch;
}

std::optional<Launch> build_flat(const Work& work, const RowTiling& tiling) {
    const Tuning::Elementwise& tuning = work.tuning.elementwise;
    Grid grid(work, max(tiling.groups(work), 1), tiling.teams);
    lay_flat(grid, work, tiling, grid.block);
    return_early(grid);
    if (work.accesses.operations >= tuning.prefetching_operations &&
        work.accesses.loaded_bytes() <= tuning.prefetching_bytes && !work.kernel.parallel.empty())
        grid.prefetch(work.kernel.parallel[0]);
    return finish_flat(std::move(grid), work, tiling, "elementwise", write_map);
}

std::optional<Launch> build_tiles(const Work& work, const RowTiling& tiling, std::string_view name,
                                  bool fetches_widely) {
    if (tiling.framing != RowTiling::Framing::none)
        return build_framed(work, tiling, name, fetches_widely);
    Grid grid(work, tiling.groups(work), tiling.teams);
    grid.layout.rows = grid.rows(tiling, grid.block, grid.thread);
    return_early(grid);
    if (fetches_widely) grid.schedule.fetched_widely = read_densely(work.kernel, work.target);
    grid.spread_body();
    return std::move(grid).finish(
        fmt::format("{}: {} x {} elements a thread", name, tiling.depth, tiling.lanes),
        tiling.lanes > 1, write_map);
}

}  // namespace gk::plan::cuda
