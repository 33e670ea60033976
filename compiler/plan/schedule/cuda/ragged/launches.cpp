// Ragged rows on a GPU, in three launches. The first finds the group at which each tile of steps
// starts. In the second, each block walks its share of the tiles. The third joins the heads and
// tails.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/folds.hpp"
#include "compiler/plan/schedule/cuda/ragged/shares.hpp"
#include "compiler/plan/schedule/cuda/ragged/states.hpp"
#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/program/collectives.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ragged;
using namespace ir;
using Part = WalkWriter::Part;
using program::Assign;

void find_first_groups(WalkWriter& w, const Layout& layout) {
    const Expression first = w.times(w.block(), w.index(layout.threads));
    const Expression tile = w.let("tile", w.plus(first, thread_of(w)));
    w.jump_if(w.less(w.size(layout.tiles), tile), program::Jump::leave_routine);
    const Expression group =
        w.groups_before(w.let("step", w.times(tile, w.index(layout.tile_steps()))));
    w.add(program::Store{w.array_of(layout.first_groups), tile, {group}});
}

void join_parts(WalkWriter& w, const Layout& layout, int unrolling) {
    const Place place(w, layout);
    const ArrayId first_groups = w.array_of(layout.first_groups);
    const Expression group = w.let("group", w.load(first_groups, place.first_tile));
    w.jump_unless(w.less(group, w.load(first_groups, place.end_tile)),
                  program::Jump::leave_routine);

    const program::Team team{w.routine.threads / layout.width, layout.width};
    const Expression width = w.index(layout.width);
    const Expression member = w.let("member", w.over(place.thread, width));
    const Expression columns = w.size(w.walk.columns);
    const Expression column =
        w.let("column", w.plus(place.first_column, w.modulo(place.thread, width)));
    const Expression has_column = w.let("has_column", w.less(column, columns));
    const Expression share_steps =
        w.times(w.size(layout.share_tiles), w.index(layout.tile_steps()));
    const program::For earlier{
        .first = w.plus(w.first_share(group, share_steps, place.share), member),
        .end = place.share,
        .step = team.size,
        .advice = {.unroll = unrolling}};
    const States states(w, w.walk.wide);
    const Expression state = w.variable("state", states.identity);
    w.when(has_column, [&] {
        w.repeat("earlier", earlier, [&](Expression share) {
            w.add(
                Assign{state, states.merged(state, states.of(w.saved(Part::tail, share, column)))});
        });
    });
    reduce_team(w, {team, state, states.merger});
    w.when(w.both(has_column, w.equal(member, w.index(0))), [&] {
        const Expression head = states.of(w.saved(Part::head, place.share, column));
        w.store_group(group, column, w.parts(states.merged(state, head)));
    });
}

}  // namespace

Launch schedule_walk(Walk& walk) {
    const Layout layout = choose_layout(walk);
    const Elements elements = elements_of_a_thread(walk, layout);
    const Fold open = restarting(walk.builder, walk.wide);
    const auto add = [&](WalkLaunch needs, const char* reason, const WalkWriter::Write& write) {
        Launch launch = WalkWriter::launch(walk, std::move(needs), write);
        launch.reason = reason;
        walk.target.plan.steps.emplace_back(std::move(launch));
    };
    add({.blocks = ceil_div(layout.tiles + 1, layout.threads),
         .threads = layout.threads,
         .purpose = "finding each tile's first group",
         .written = {layout.first_groups},
         .sizes = {layout.tiles},
         .stores = false},
        "the next launch shares its work by it",
        [&](WalkWriter& writer) { find_first_groups(writer, layout); });

    WalkLaunch needs{.blocks = layout.shares * layout.strips,
                     .threads = layout.threads,
                     .purpose = fmt::format("tiles of {} steps by {} columns", layout.tile_steps(),
                                            layout.width),
                     .read = {layout.first_groups},
                     .written = walk.parts,
                     .sizes = {layout.strips, layout.tiles, layout.share_tiles},
                     .values = elements.all};
    add(needs, "the groups' results are complete but for one a block", [&](WalkWriter& writer) {
        layout.abreast > 0 ? walk_abreast(writer, layout, elements)
                           : walk_tiles(writer, layout, elements, open);
    });

    const Tuning::Ragged& tuning = tuning_for(walk.target.limits).ragged;
    Layout joining = layout;
    joining.width = std::min(layout.width, layout.threads);
    joining.strips = ceil_div(walk.columns, joining.width);
    needs.blocks = joining.shares * joining.strips;
    needs.sizes.push_back(joining.strips);
    needs.threads = std::clamp(joining.width * tuning.joining_threads, warp,
                               Work(walk.original, walk.target).threads);
    needs.purpose = "joining the parts of groups";
    needs.read.insert(needs.read.end(), walk.parts.begin(), walk.parts.end());
    needs.written.clear();
    needs.values.clear();
    return WalkWriter::launch(walk, std::move(needs), [&](WalkWriter& writer) {
        join_parts(writer, joining, tuning.joining_unrolling);
    });
}

}  // namespace gk::plan::cuda
