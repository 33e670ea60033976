#include "compiler/plan/schedule/cuda/ragged/shares.hpp"
#include "compiler/plan/schedule/cuda/ragged/states.hpp"
#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/program/collectives.hpp"

namespace gk::plan::cuda::ragged {
namespace {

using namespace ir;
using Part = WalkWriter::Part;
using program::Assign;

class ShareWriter {
public:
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
            elements_.columns[0],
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

}  // namespace

void walk_tiles(WalkWriter& w, const Layout& layout, const Elements& elements, const Fold& open) {
    ShareWriter(w, layout, elements, open).write();
}

}  // namespace gk::plan::cuda::ragged
