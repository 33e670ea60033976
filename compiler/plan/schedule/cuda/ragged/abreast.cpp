#include "compiler/plan/schedule/cuda/ragged/shares.hpp"
#include "compiler/plan/schedule/cuda/tuning.hpp"

namespace gk::plan::cuda::ragged {

using namespace ir;
using Part = WalkWriter::Part;
using program::Assign;

void walk_abreast(WalkWriter& w, const Layout& layout, const Elements& elements) {
    // Without this, the assembler saves registers by waiting for each load before it makes the
    // next.
    w.routine.resident_blocks = tuning_for(w.walk.target.limits).ragged.abreast_blocks;
    const Place place(w, layout);
    const Fold& wide = w.walk.wide;
    const ArrayId first_groups = w.array_of(layout.first_groups);
    const Expression first_group = w.let("first_group", w.load(first_groups, place.first_tile));
    const Expression open_group = w.let("open_group", w.load(first_groups, place.end_tile));
    const Expression origin = w.offset(w.index(0));
    const auto row_at = [&](Expression tile, Expression group) {
        return w.plus(origin, w.minus(w.times(tile, w.index(layout.tile_steps())), group));
    };
    const Expression end_row = w.let("end_row", w.at_most(row_at(place.end_tile, open_group),
                                                          w.offset(w.size(w.walk.offsets.groups))));
    const Expression row = w.variable("row", row_at(place.first_tile, first_group));
    Expressions columns;
    for (const ValueId given : elements.columns) {
        const Expression own = w.plus(place.thread, w.index(std::ssize(columns) * layout.threads));
        columns.push_back(w.let("column", w.plus(place.first_column, own)));
        w.bind_given(given,
                     w.let("inside",
                           w.at_most(columns.back(), w.minus(w.size(w.walk.columns), w.index(1)))));
    }
    w.repeat(
        "group",
        {.first = first_group, .end = w.plus(open_group, w.index(1)), .advice = {.unroll = 1}},
        [&](Expression group) {
            const Expression is_open = w.let("is_open", w.equal(group, open_group));
            const Expression group_end = w.offset(w.at_most(w.plus(group, w.index(1)), open_group));
            const Expression end = w.let(
                "end", w.apply(Op::select, {is_open, end_row, w.at_most(group_end, end_row)}));
            std::vector<Expressions> states(columns.size());
            for (Expressions& state : states) {
                for (const Expression part : w.place(wide.identity))
                    state.push_back(w.variable("state", part));
            }
            w.repeat("own_row", {.first = row, .end = end, .advice = {.unroll = 1}},
                     [&](Expression own) {
                         w.bind_given(elements.rows[0], own);
                         w.hoist_loads(elements.all);
                         for (std::size_t i = 0; i < states.size(); ++i)
                             w.assign(states[i], w.merged(wide, wide.appended, states[i],
                                                          w.cast_like(w.place(elements.states[i]),
                                                                      wide.identity)));
                     });
            w.add(Assign{row, w.at_least(row, end)});
            const auto each_column_if = [&](Expression condition,
                                            const std::function<void(std::size_t)>& write) {
                w.when(condition, [&] {
                    for (std::size_t i = 0; i < columns.size(); ++i)
                        w.when(w.less(columns[i], w.size(w.walk.columns)), [&] { write(i); });
                });
            };
            const Expression is_later = w.let("is_later", w.less(first_group, group));
            each_column_if(is_open, [&](std::size_t i) {
                w.save(Part::tail, place.share, columns[i], states[i]);
            });
            each_column_if(w.both(w.negation(is_open), w.negation(is_later)), [&](std::size_t i) {
                w.save(Part::head, place.share, columns[i], states[i]);
            });
            each_column_if(w.both(w.negation(is_open), is_later),
                           [&](std::size_t i) { w.store_group(group, columns[i], states[i]); });
        });
}

}  // namespace gk::plan::cuda::ragged
