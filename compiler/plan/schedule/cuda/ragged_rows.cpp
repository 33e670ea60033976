// Ragged rows on a GPU, in three launches. The first finds the group at which each tile of steps
// starts. In the second, a block takes its share tile by tile: it brings the elements into shared
// memory in the order in which they lie, each thread walks a few steps of one column, and a scan
// hands on what a thread leaves open. The third joins the heads and tails.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/folds.hpp"
#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/ragged_writer.hpp"
#include "compiler/program/collectives.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;
using Part = WalkWriter::Part;
using program::Assign;

struct Layout {
    int threads = 1;
    int width = 1;          ///< the columns of a block
    program::Team walkers;  ///< the threads that walk one column
    int steps = 1;          ///< of each of them, in a tile
    Size strips;            ///< of columns
    Size tiles, shares;
    Size share_tiles;
    BufferId first_groups = 0;  ///< of each tile, and after the last

    [[nodiscard]] int tile_steps() const { return walkers.size * steps; }
};

/// The elements of a tile that one thread brings in.
struct Elements {
    ValueId column = 0;
    Values rows;
    std::vector<Values> states;
    Values all;
    Values first_loads;  ///< those that wait for no other
};

Layout choose(Walk& walk) {
    const Work work(walk.original, walk.target);
    const Tuning::Ragged& tuning = work.tuning.ragged;
    Layout layout{.threads = work.threads, .width = power_for(walk.columns, 1, warp)};
    layout.walkers = {layout.threads / layout.width,
                      layout.width < tuning.wide_columns ? 1 : layout.width};
    const std::int64_t room =
        work.limits.shared_bytes_per_block / layout.threads - work.state_bytes;
    const std::int64_t fitting = room / (state_bytes(walk.original) + word_bytes) - 1;
    const std::int64_t wanted =
        std::min(layout.width == 1 ? tuning.lone_steps : tuning.steps, work.most_sharing_points());
    layout.steps = static_cast<int>(std::max<std::int64_t>(std::min(wanted, fitting), 1) - 1) | 1;
    layout.strips = ceil_div(walk.columns, layout.width);
    layout.tiles = ceil_div(walk.steps, layout.tile_steps());
    layout.share_tiles =
        min(ceil_div(layout.tiles * layout.strips, tuning.waves * work.resident_blocks()),
            layout.tiles);
    layout.shares = ceil_div(layout.tiles, layout.share_tiles);
    layout.first_groups = walk.add_buffer(walk.original.index_type, layout.tiles + 1);
    walk.allocate_parts(layout.shares);
    return layout;
}

Elements elements_of_a_thread(Walk& walk, const Layout& layout) {
    Elements elements{walk.given_index()};
    for (int step = 0; step < layout.steps; ++step) {
        const Values& state = elements.states.emplace_back(
            walk.state_at(elements.rows.emplace_back(walk.given_index()), elements.column));
        elements.all.insert(elements.all.end(), state.begin(), state.end());
    }
    const Kernel& kernel = walk.builder.kernel;
    std::vector<bool> waits(kernel.values.size());
    for (const ValueId id : needed_for(kernel, elements.all)) {
        const Value& value = kernel.values[id];
        waits[id] =
            std::ranges::any_of(value.operands, [&](ValueId operand) { return waits[operand]; });
        if (value.kind != ValueKind::load || waits[id]) continue;
        waits[id] = true;
        elements.first_loads.push_back(id);
    }
    return elements;
}

Expression thread_of(WalkWriter& w) {
    return w.let("thread", w.cast(w.coordinate(program::Coordinate::thread), DType::i32));
}

/// A fold's state as one value, which threads can pass to each other.
class States {
public:
    States(WalkWriter& writer, const Fold& fold) : w_(writer), type_(type_of(writer, fold)) {
        identity = w_.let("identity", of(w_.place(fold.identity)));
        merger = w_.merger("combine", type_, [&](Expression earlier, Expression later) {
            return of(w_.merged(fold, fold.combined, w_.parts(earlier), w_.parts(later)));
        });
    }

    Expression identity{}, merger{};

    [[nodiscard]] Expression of(Expressions parts) const {
        return w_.make(program::Type::of(type_), program::MakeState{std::move(parts)});
    }
    [[nodiscard]] Expression merged(Expression earlier, Expression later) const {
        return w_.let("merged", w_.merge(merger, earlier, later));
    }

private:
    static program::StateId type_of(WalkWriter& writer, const Fold& fold) {
        program::State state;
        for (const ValueId part : fold.identity)
            state.parts.push_back(writer.kernel.values[part].dtype);
        return writer.state(std::move(state));
    }

    WalkWriter& w_;
    program::StateId type_;
};

/// Where a block and its thread stand.
struct Place {
    Place(WalkWriter& w, const Layout& layout) : thread(thread_of(w)) {
        const Expression block = w.block();
        const Expression strips = w.size(layout.strips);
        const Expression count = w.size(layout.share_tiles);
        share = w.let("share", w.over(block, strips));
        first_column =
            w.let("first_column", w.times(w.modulo(block, strips), w.index(layout.width)));
        first_tile = w.let("first_tile", w.times(share, count));
        end_tile = w.let("end_tile", w.at_most(w.plus(first_tile, count), w.size(layout.tiles)));
    }

    Expression thread, share{}, first_column{}, first_tile{}, end_tile{};
};

void find_first_groups(WalkWriter& w, const Layout& layout) {
    const Expression first = w.times(w.block(), w.index(layout.threads));
    const Expression tile = w.let("tile", w.plus(first, thread_of(w)));
    w.jump_if(w.less(w.size(layout.tiles), tile), program::Jump::leave_routine);
    const Expression group =
        w.groups_before(w.let("step", w.times(tile, w.index(layout.tile_steps()))));
    w.add(program::Store{w.array_of(layout.first_groups), tile, {group}});
}

class ShareWriter {
public:
    /// `open` is the wide fold, which restarts at each group's end.
    ShareWriter(WalkWriter& writer, const Layout& layout, const Elements& elements,
                const Fold& open)
        : w_(writer),
          layout_(layout),
          elements_(elements),
          fold_(writer.walk.fold),
          place_(writer, layout),
          open_(writer, open),
          is_across_(layout.walkers.stride > 1),
          // The padding puts the columns of a row in different banks.
          pitch_(layout.tile_steps() + (is_across_ ? 0 : warp / layout.width % warp)),
          ends_(w_.shared("ends", {DType::i32}, layout.tile_steps() + 1)) {
        for (const ValueId part : fold_.identity)
            tile_.push_back(
                w_.shared("tile", {w_.kernel.values[part].dtype}, pitch_ * layout.width));
        const Expression divisor = small(is_across_ ? layout.width : layout.walkers.size);
        const Expression slow = w_.let("slow", w_.over(place_.thread, divisor));
        const Expression fast = w_.let("fast", w_.modulo(place_.thread, divisor));
        walker_ = is_across_ ? slow : fast;
        lane_ = is_across_ ? fast : slow;
        column_ = w_.let("column", w_.plus(place_.first_column, lane_));
        has_column_ = w_.let("has_column", w_.less(column_, w_.size(w_.walk.columns)));
    }

    void write() {
        const Expression origin = w_.offset(w_.index(0));
        const Expression limit = w_.offset(w_.size(w_.walk.offsets.groups));
        const Expression carry = w_.variable("carry", open_.identity);
        w_.repeat("tile",
                  {.first = place_.first_tile, .end = place_.end_tile, .advice = {.unroll = 1}},
                  [&](Expression number) {
                      const Tile tile = locate(number, origin, limit);
                      w_.add(program::Barrier{});
                      w_.when(w_.less(small(0), tile.rows), [&] { bring_elements(tile); });
                      bring_ends(tile);
                      w_.add(program::Barrier{});
                      walk_tile(tile, carry);
                  });
        w_.when(w_.both(has_column_, w_.equal(walker_, small(0))),
                [&] { w_.save(Part::tail, place_.share, column_, w_.parts(carry)); });
    }

private:
    struct Tile {
        Expression first_group{}, first_row{};
        Expression groups{}, rows{};  ///< that it ends and holds, as i32
    };

    Expression small(int value) { return w_.number(value, DType::i32); }

    Expression slot(Expression row, Expression lane) {
        return w_.let("slot", is_across_ ? w_.plus(w_.times(row, small(layout_.width)), lane)
                                         : w_.plus(w_.times(lane, small(pitch_)), row));
    }

    Tile locate(Expression number, Expression origin, Expression limit) {
        const ArrayId first_groups = w_.array_of(layout_.first_groups);
        const Expression steps = w_.index(layout_.tile_steps());
        Tile tile{w_.let("first_group", w_.load(first_groups, number))};
        const Expression next = w_.load(first_groups, w_.plus(number, small(1)));
        tile.groups = w_.let(
            "groups", w_.cast(w_.clamped(w_.minus(next, tile.first_group), steps), DType::i32));
        tile.first_row = w_.let(
            "first_row", w_.plus(origin, w_.minus(w_.times(number, steps), tile.first_group)));
        const Expression rows =
            w_.clamped(w_.minus(limit, tile.first_row), w_.minus(steps, tile.groups));
        tile.rows = w_.let("rows", w_.cast(rows, DType::i32));
        return tile;
    }

    /// Past the tile's last row or column, a thread takes that one again.
    void bring_elements(const Tile& tile) {
        const Expression lane = w_.let("lane", w_.modulo(place_.thread, small(layout_.width)));
        const Expression first = w_.let("first", w_.over(place_.thread, small(layout_.width)));
        const Expression last_column = w_.minus(w_.size(w_.walk.columns), small(1));
        w_.bind_given(
            elements_.column,
            w_.let("column", w_.at_most(w_.plus(place_.first_column, lane), last_column)));
        Expressions rows;
        for (const ValueId given : elements_.rows) {
            const int distance = static_cast<int>(rows.size()) * layout_.walkers.size;
            const Expression row = rows.emplace_back(w_.plus(first, small(distance)));
            const Expression inside = w_.at_most(row, w_.minus(tile.rows, small(1)));
            w_.bind_given(given, w_.let("row", w_.plus(tile.first_row, inside)));
        }
        w_.hoist(elements_.first_loads);
        w_.hoist_loads(elements_.all);
        for (std::size_t step = 0; step < rows.size(); ++step) {
            const Expressions state = w_.place(elements_.states[step]);
            const Expression at = slot(rows[step], lane);
            for (std::size_t i = 0; i < state.size(); ++i)
                w_.add(program::Store{tile_[i], at, {state[i]}});
        }
    }

    /// The step at which each group ends, and then one that no thread reaches.
    void bring_ends(const Tile& tile) {
        const Expression steps = small(layout_.tile_steps());
        const program::For each{.first = place_.thread,
                                .end = tile.groups,
                                .step = layout_.threads,
                                .advice = {.unroll = 1}};
        w_.repeat("group", each, [&](Expression group) {
            const Expression end = w_.offset(w_.plus(w_.plus(tile.first_group, group), small(1)));
            const Expression step =
                w_.clamped(w_.plus(w_.minus(end, tile.first_row), group), steps);
            w_.add(program::Store{ends_, group, {w_.cast(step, DType::i32)}});
        });
        w_.when(w_.equal(place_.thread, small(0)),
                [&] { w_.add(program::Store{ends_, tile.groups, {steps}}); });
    }

    Expressions variables(std::string_view stem) {
        Expressions all;
        for (const Expression part : w_.place(fold_.identity))
            all.push_back(w_.variable(stem, part));
        return all;
    }

    Expression as_open(const Expressions& state, Expression has_ended) {
        Expressions parts = w_.cast_like(state, w_.walk.wide.identity);
        parts.push_back(has_ended);
        return open_.of(std::move(parts));
    }

    void walk_tile(const Tile& tile, Expression carry) {
        const Expression first_step = w_.let("first_step", w_.times(walker_, small(layout_.steps)));
        const Expression group =
            w_.search(w_.at_most(tile.groups, first_step),
                      [&](Expression other) { return w_.less(w_.load(ends_, other), first_step); });
        const Expression first_group = w_.let("own_group", group);
        const Expression end = w_.variable("end", w_.load(ends_, group));
        const Expressions state = variables("state");
        const Expressions head = variables("head");
        const auto end_group = [&] {
            w_.when(w_.equal(group, first_group), [&] { w_.assign(head, state); });
            w_.when(w_.both(w_.less(first_group, group), has_column_),
                    [&] { w_.store_group(w_.plus(tile.first_group, group), column_, state); });
            w_.assign(state, w_.place(fold_.identity));
            w_.add(Assign{group, w_.plus(group, small(1))});
            w_.add(Assign{end, w_.load(ends_, group)});
        };
        w_.repeat("k", small(layout_.steps), {.unroll = 1}, [&](Expression k) {
            const Expression step = w_.let("step", w_.plus(first_step, k));
            const Expression row = w_.let("row", w_.minus(step, group));
            const Expression is_row = w_.let("is_row", w_.less(step, end));
            w_.when(w_.both(is_row, w_.less(row, tile.rows)), [&] {
                const Expression at = slot(row, lane_);
                Expressions element;
                for (const ArrayId part : tile_)
                    element.push_back(w_.let("element", w_.load(part, at)));
                w_.assign(state, w_.merged(fold_, fold_.appended, state, element));
            });
            w_.when(w_.negation(is_row), end_group);
        });

        const Expression has_ended = w_.let("has_ended", w_.less(first_group, group));
        const Expression before = scan(as_open(state, has_ended), carry);
        w_.when(w_.both(has_ended, has_column_), [&] {
            const Expression no = w_.literal(Scalar::of_bool(false));
            const Expressions whole = w_.parts(open_.merged(before, as_open(head, no)));
            w_.when(whole.back(), [&] {
                w_.store_group(w_.plus(tile.first_group, first_group), column_, whole);
            });
            w_.when(w_.negation(whole.back()),
                    [&] { w_.save(Part::head, place_.share, column_, whole); });
        });
    }

    /// Returns what the share's earlier steps have left open, and moves `carry` past the tile.
    Expression scan(Expression own, Expression carry) {
        const ArrayId pieces = w_.declare("pieces", w_.type(own), 1);
        w_.add(program::Store{pieces, small(0), {own}});
        const program::Scanned scanned = scan_team(w_, {.team = layout_.walkers,
                                                        .pieces = pieces,
                                                        .identity = open_.identity,
                                                        .merger = open_.merger});
        const Expression before =
            open_.merged(open_.merged(carry, scanned.before), w_.load(pieces, small(0)));
        w_.add(Assign{carry, open_.merged(carry, scanned.total)});
        return before;
    }

    WalkWriter& w_;
    const Layout& layout_;
    const Elements& elements_;
    const Fold& fold_;
    Place place_;
    States open_;
    bool is_across_;  ///< neighbouring threads walk neighbouring columns
    int pitch_;
    ArrayId ends_;
    std::vector<ArrayId> tile_;  ///< one for each part of a state
    Expression walker_{}, lane_{}, column_{}, has_column_{};
};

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
    const Layout layout = choose(walk);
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
    add(needs, "the groups' results are complete but for one a block",
        [&](WalkWriter& writer) { ShareWriter(writer, layout, elements, open).write(); });

    const Tuning::Ragged& tuning = tuning_for(walk.target.limits).ragged;
    needs.threads = std::clamp(layout.width * tuning.joining_threads, warp, layout.threads);
    needs.purpose = "joining the parts of groups";
    needs.read.insert(needs.read.end(), walk.parts.begin(), walk.parts.end());
    needs.written.clear();
    needs.values.clear();
    return WalkWriter::launch(walk, std::move(needs), [&](WalkWriter& writer) {
        join_parts(writer, layout, tuning.joining_unrolling);
    });
}

}  // namespace gk::plan::cuda
