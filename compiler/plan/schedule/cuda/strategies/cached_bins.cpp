// A scatter of many points into more bins than shared memory holds. Atomics on one place in the
// device's memory take turns, so a key that many points have would hold all of them up. A block
// therefore keeps the first bins that it meets in shared memory, and frequent keys come early.
#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/ir/dependence.hpp"
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

int place_bytes(const Work& work) {
    return size_of(work.kernel.values[work.kernel.sinks[0].values[0]].dtype) + word_bytes;
}

/// The places in the cache of an ordinary block.
int ordinary_capacity(const Work& work) {
    return floor_to_power(work.limits.shared_bytes_per_block / place_bytes(work));
}

bool is_light(const Work& work) { return work.most_points > 1; }

/// So many ordinary blocks become one, with all their places. Heavy work would spill from its share
/// of the registers. Measured on an H200: group_moments of 4,000 groups takes 2,652, 2,258 and
/// 2,149 us with 1, 2 and 4.
int merged_blocks(const Work& work) {
    if (!is_light(work)) return 1;
    return floor_to_power(
        std::min({work.tuning.blocks.resident, work.limits.threads_per_block / work.threads,
                  work.limits.most_shared_bytes / (ordinary_capacity(work) * place_bytes(work))}));
}

/// Floats stay out: their sums either come one to a place or are free to be fast, and their
/// extremes are mostly just read.
bool applies(const Work& work) {
    const std::vector<Sink>& sinks = work.kernel.sinks;
    return !work.has_folds() && sinks.size() == 1 && sinks[0].kind == Sink::Kind::scatter &&
           sinks[0].combiner != Combiner::replace && !work.accesses.reads_what_it_writes &&
           is_integer(work.kernel.values[sinks[0].values[0]].dtype) &&
           work.kernel.index_type == DType::i32 &&
           holds(work.rows >= work.resident_blocks() * ordinary_capacity(work));
}

void write(BlockWriter& w, int places) {
    const Pass pass = w.sinks(Sink::When::each_point);
    const Combiner combiner = pass.sinks[0]->combiner;
    const ArrayId result = w.array_of(pass.sinks[0]->buffer);
    const DType type = w.routine[result].element.element;
    const ArrayId values = w.shared("bins", {type}, places);
    const ArrayId owners = w.shared("owners", {DType::i32}, places);
    const Expression nobody = w.number(-1, DType::i32);
    const program::For each_place{
        .first = w.cast(w.coordinate(program::Coordinate::thread), DType::i32),
        .end = w.number(places, DType::i32),
        .step = w.routine.threads};

    w.repeat("place", each_place, [&](Expression place) {
        w.add(program::Store{owners, place, {nobody}});
        w.add(program::Store{values, place, {w.literal(identity_of(combiner, type))}});
    });
    w.add(program::Barrier{});
    w.place_rare_sinks(Sink::When::leftover);
    w.each_step(pass, [&] {
        for (const Sink* sink : pass.sinks) {
            w.hoist(operands_of(*sink));
            const auto merge = [&] {
                w.add(program::Scatter{result,
                                       w.place(sink->offset),
                                       w.place(sink->values[0]),
                                       combiner,
                                       {{owners, values}}});
            };
            sink->guard ? w.when(w.place(*sink->guard), merge) : merge();
        }
    });
    w.add(program::Barrier{});
    w.repeat("place", each_place, [&](Expression place) {
        const Expression owner = w.let("owner", w.load(owners, place));
        w.when(w.apply(Op::not_equal, {owner, nobody}),
               [&] { w.add(program::Scatter{result, owner, w.load(values, place), combiner}); });
    });
}

RowTiling choose(const Work& work, int most_lanes) {
    RowTiling tiling = choose_flat(work, most_lanes);
    tiling.teams *= merged_blocks(work);
    if (is_light(work))
        tiling.copies = std::max(tiling.copies, work.tuning.bins.cached_points / tiling.lanes);
    return tiling;
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    const Size groups = max(tiling.groups(work), 1);
    const Size blocks = min(groups, work.resident_blocks() / merged_blocks(work));
    Grid grid(work, blocks, tiling.teams, ceil_div(groups, blocks));
    lay_flat(grid, work, tiling, grid.step * blocks + grid.block);
    if (is_light(work))
        grid.schedule.resident_blocks = work.tuning.blocks.resident / merged_blocks(work);
    grid.prefetch(work.kernel.parallel[0]);
    return finish_flat(
        std::move(grid), work, tiling, "frequent bins in shared memory",
        [&](BlockWriter& writer) { write(writer, merged_blocks(work) * ordinary_capacity(work)); });
}

}  // namespace

Strategy cached_bins() {
    return {{"frequent bins in shared memory"}, applies, choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
