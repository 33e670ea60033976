// Ragged rows on the CPU. A task walks its share for a strip of columns, and the last of a strip's
// tasks to finish joins the heads and tails.
#include <fmt/core.h>

#include "compiler/plan/schedule/cpu/work.hpp"
#include "compiler/plan/schedule/ragged_writer.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;
using Part = WalkWriter::Part;
using program::Jump;

struct Layout {
    int width = 1;  ///< of a strip
    bool in_vectors = false;
    Size shares, share_steps;
    BufferId counters = 0;
    ValueId row = 0;
    ValueId column = 0;
    Values element;  ///< the state at that row and column
};

class TaskWriter {
public:
    TaskWriter(WalkWriter& writer, const Layout& layout)
        : w_(writer), layout_(layout), fold_(writer.walk.wide) {}

    void write() {
        const Expression task = w_.block();
        const Expression shares = w_.size(layout_.shares);
        const Expression strip = w_.let("strip", w_.over(task, shares));
        const Expression width = w_.index(layout_.width);
        first_column_ = w_.let("first_column", w_.times(strip, width));
        lanes_ = layout_.width == 1
                     ? width
                     : w_.let("lanes",
                              w_.at_most(w_.minus(w_.size(w_.walk.columns), first_column_), width));
        for (const ValueId part : fold_.identity)
            states_.push_back(w_.declare("state", {w_.kernel.values[part].dtype}, layout_.width));

        walk_share(w_.let("share", w_.modulo(task, shares)));
        const Expression arrivals = w_.local("arrivals", {DType::u32});
        w_.add(program::Arrive{arrivals, w_.array_of(layout_.counters), strip});
        w_.jump_if(w_.less(arrivals, shares), Jump::leave_routine);
        w_.repeat("share", shares, {}, [&](Expression share) { join(share); });
    }

private:
    using LaneBody = std::function<void(Expression lane, Expression column)>;

    void each_lane(const LaneBody& body) {
        w_.repeat("lane", lanes_, {.in_vectors = layout_.in_vectors},
                  [&](Expression lane) { body(lane, w_.plus(first_column_, lane)); });
    }

    Expressions state(Expression lane) {
        Expressions parts;
        for (const ArrayId array : states_) parts.push_back(w_.let("part", w_.load(array, lane)));
        return parts;
    }

    void set_state(Expression lane, const Expressions& parts) {
        for (std::size_t i = 0; i < parts.size(); ++i)
            w_.add(program::Store{states_[i], lane, {parts[i]}});
    }

    void clear_states() {
        each_lane([&](Expression lane, Expression /*column*/) {
            set_state(lane, w_.place(fold_.identity));
        });
    }

    void append(Expression lane, const Expressions& later) {
        set_state(lane, w_.merged(fold_, fold_.appended, state(lane), later));
    }

    Expression first_step(Expression share) {
        return w_.let("step", w_.times(share, w_.size(layout_.share_steps)));
    }

    Expression next(Expression number) { return w_.plus(number, w_.index(1)); }

    void fold_rows(Expression first, Expression end) {
        clear_states();
        w_.repeat("row", {.first = first, .end = end}, [&](Expression row) {
            w_.jump_if(w_.make({DType::boolean}, program::MustStop{lanes_}), Jump::leave_routine);
            w_.bind_given(layout_.row, row);
            w_.hoist(layout_.element);
            each_lane([&](Expression lane, Expression column) {
                w_.bind_given(layout_.column, column);
                append(lane, w_.cast_like(w_.place(layout_.element), fold_.identity));
            });
        });
    }

    void walk_share(Expression share) {
        const Expression groups = w_.size(w_.walk.offsets.groups);
        const Expression from = first_step(share);
        const Expression to = first_step(next(share));
        const Expression head = w_.groups_before(from);
        const Expression tail = w_.let("tail", w_.at_least(w_.groups_before(to), head));
        const Expression origin = w_.offset(w_.index(0));
        const Expression first_row = w_.let("first_row", w_.minus(w_.plus(origin, from), head));
        const Expression end_row = w_.let("end_row", w_.minus(w_.plus(origin, to), tail));
        w_.repeat("group", {.first = head, .end = next(tail)}, [&](Expression group) {
            const Expression start = w_.let("start", w_.at_least(w_.offset(group), first_row));
            const Expression bound = w_.offset(w_.at_most(next(group), groups));
            fold_rows(start, w_.let("end", w_.at_most(bound, end_row)));
            const auto leave_as = [&](Part part) {
                each_lane([&](Expression lane, Expression column) {
                    w_.save(part, share, column, state(lane));
                });
                w_.add(Jump::next_pass);
            };
            w_.when(w_.equal(group, tail), [&] { leave_as(Part::tail); });
            w_.when(w_.equal(group, head), [&] { leave_as(Part::head); });
            each_lane([&](Expression lane, Expression column) {
                w_.store_group(group, column, state(lane));
            });
        });
    }

    void join(Expression share) {
        const Expression group = w_.groups_before(first_step(share));
        w_.jump_unless(w_.less(group, w_.groups_before(first_step(next(share)))), Jump::next_pass);
        clear_states();
        const Expression first = w_.first_share(group, w_.size(layout_.share_steps), share);
        w_.repeat("earlier", {.first = first, .end = share}, [&](Expression earlier) {
            each_lane([&](Expression lane, Expression column) {
                append(lane, w_.saved(Part::tail, earlier, column));
            });
        });
        each_lane([&](Expression lane, Expression column) {
            append(lane, w_.saved(Part::head, share, column));
            w_.store_group(group, column, state(lane));
        });
    }

    WalkWriter& w_;
    const Layout& layout_;
    const Fold& fold_;
    Expression first_column_{}, lanes_{};
    std::vector<ArrayId> states_;  ///< one for each part
};

}  // namespace

Launch schedule_walk(Walk& walk) {
    const Work work(walk.original, walk.target);
    Layout layout{.width = walk.columns.is(1) ? 1 : tuning.across.width};
    layout.in_vectors = layout.width > 1 && work.may_use_vectors();
    const Size strips = ceil_div(walk.columns, layout.width);
    const Size cost =
        min(walk.columns, layout.width) * std::max<std::int64_t>(work.accesses.operations, 1);
    layout.share_steps =
        max(max(ceil_div(walk.steps, tuning.tasks.enough), tuning.least_ragged_steps),
            walk.target.tracer.size(tuning.tasks.operations) / cost);
    layout.shares = ceil_div(walk.steps, layout.share_steps);
    layout.counters = walk.add_buffer(DType::u32, strips);
    walk.target.plan.steps.emplace_back(Fill{layout.counters});
    walk.allocate_parts(layout.shares);
    layout.row = walk.given_index();
    layout.column = walk.given_index();
    layout.element = walk.state_at(layout.row, layout.column);

    WalkLaunch needs{.blocks = layout.shares * strips,
                     .purpose = fmt::format("strips of {}", layout.width),
                     .written = walk.parts,
                     .sizes = {layout.shares, layout.share_steps},
                     .values = layout.element};
    needs.written.push_back(layout.counters);
    return WalkWriter::launch(walk, std::move(needs),
                              [&](WalkWriter& writer) { TaskWriter(writer, layout).write(); });
}

}  // namespace gk::plan::cpu
