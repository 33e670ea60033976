// A scatter of many points into few bins, as in a histogram. Each block loops over its points with
// a copy of the bins in shared memory, and merges that into the result at its end.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

Size bin_count(const Work& work) {
    return work.target.tracer.at(work.target.plan.buffers[work.kernel.sinks[0].buffer].elements);
}

/// The type of a block's copy. Where every value is 1, 32 bits hold its sums.
DType bin_type(const Work& work) {
    const Sink& sink = work.kernel.sinks[0];
    const Value& value = work.kernel.values[sink.values[0]];
    const bool tallies = sink.combiner == Combiner::sum && is_integer(value.dtype) &&
                         value.kind == ValueKind::constant && value.immediate == 1 &&
                         holds(work.rows < std::int64_t{UINT32_MAX});
    return tallies ? DType::u32 : value.dtype;
}

int most_bins(const Work& work) {
    return floor_to_power(work.limits.shared_bytes_per_block / size_of(bin_type(work)));
}

bool applies(const Work& work) {
    const std::vector<Sink>& sinks = work.kernel.sinks;
    return !work.has_folds() && sinks.size() == 1 && sinks[0].kind == Sink::Kind::scatter &&
           sinks[0].combiner != Combiner::replace && holds(bin_count(work) <= most_bins(work)) &&
           holds(bin_count(work) * work.tuning.bins.points_a_bin <= work.rows);
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    const int most = most_bins(work);
    const int capacity =
        power_for(bin_count(work), std::min(most, work.tuning.bins.least_capacity), most);
    const Size groups = max(tiling.groups(work), 1);
    const Size blocks = min(groups, work.resident_blocks());
    Grid grid(work, blocks, tiling.teams, ceil_div(groups, blocks));
    lay_flat(grid, work, tiling, grid.step * blocks + grid.block);
    grid.schedule.bins = {grid.builder.argument(bin_count(work), DType::i32), capacity,
                          bin_type(work) == DType::u32};
    grid.prefetch(work.kernel.parallel[0]);
    return finish_flat(std::move(grid), work, tiling, "bins in shared memory");
}

}  // namespace

Strategy shared_bins() {
    return {{"bins in shared memory"}, applies, choose_and_build<choose_flat, build>};
}

}  // namespace gk::plan::cuda
