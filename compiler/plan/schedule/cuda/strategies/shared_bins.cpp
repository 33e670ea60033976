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
           sinks[0].combiner != Combiner::replace && !work.accesses.reads_what_it_writes &&
           holds(bin_count(work) <= most_bins(work)) &&
           holds(bin_count(work) * work.tuning.bins.points_a_bin <= work.rows);
}

void write(BlockWriter& w, DType type, int capacity) {
    const Pass pass = w.sinks(Sink::When::each_point);
    const Sink& scatter = *pass.sinks[0];
    const ArrayId result = w.array_of(scatter.buffer);
    const ArrayId bins = w.shared("bins", {type}, capacity);
    const Expression empty = w.literal(identity_of(scatter.combiner, type));
    const program::For each_bin{
        .first = w.cast(w.coordinate(program::Coordinate::thread), DType::i32),
        .end = w.place(w.schedule.own[0]),
        .step = w.routine.threads};

    w.repeat("bin", each_bin, [&](Expression bin) { w.add(program::Store{bins, bin, {empty}}); });
    w.add(program::Barrier{});
    w.bind_array(scatter.buffer, bins);
    write_map(w);
    w.add(program::Barrier{});
    w.repeat("bin", each_bin, [&](Expression bin) {
        const Expression found = w.let("found", w.load(bins, bin));
        w.when(w.apply(Op::not_equal, {found, empty}), [&] {
            const Expression value = w.cast(found, w.routine[result].element.element);
            w.add(program::Scatter{result, bin, value, scatter.combiner});
        });
    });
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    const int most = most_bins(work);
    const int capacity =
        power_for(bin_count(work), std::min(most, work.tuning.bins.least_capacity), most);
    const Size groups = max(tiling.groups(work), 1);
    const Size blocks = min(groups, work.resident_blocks());
    Grid grid(work, blocks, tiling.teams, ceil_div(groups, blocks));
    lay_flat(grid, work, tiling, grid.step * blocks + grid.block);
    grid.schedule.own = {grid.builder.argument(bin_count(work), DType::i32)};
    grid.prefetch(work.kernel.parallel[0]);
    return finish_flat(std::move(grid), work, tiling, "bins in shared memory",
                       [&](BlockWriter& writer) { write(writer, bin_type(work), capacity); });
}

}  // namespace

Strategy shared_bins() {
    return {{"bins in shared memory"}, applies, choose_and_build<choose_flat, build>};
}

}  // namespace gk::plan::cuda
