#include "compiler/plan/schedule/ragged_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/folds.hpp"
#include "compiler/program/verify.hpp"

namespace gk::plan {

using namespace ir;

Walk::Walk(const Kernel& kernel, const Offsets& offsets, const Target& target)
    : original(kernel),
      offsets(offsets),
      target(target),
      builder(target.tracer, kernel.index_type),
      length(target.points(kernel.inner)),
      columns(target.points(kernel.parallel)),
      steps(length + offsets.groups),
      fold(Copier(builder, kernel).without_inputs(kernel.folds[0])),
      wide(widened(builder, fold).value_or(fold)) {
    stored_group = given_index();
    stored_column = given_index();
    for (const ValueId part : fold.identity) stored_state.push_back(given(builder.dtype(part)));
    Copier copy(builder, kernel);
    copy.replace(kernel.parallel, builder.unflatten(builder.affine(stored_column),
                                                    extents_of(target.tracer, kernel.parallel)));
    copy.replace_folded(0, stored_state);
    store = kernel.sinks[0];
    store.values = copy(store.values);
    store.offset =
        builder.value(builder.affine(stored_group) * columns + builder.affine(stored_column));
}

ValueId Walk::given(DType type) { return builder.add({ValueKind::given, type, {}, givens_++}); }

Values Walk::state_at(ValueId row, ValueId column) {
    Copier copy(builder, original);
    copy.replace(original.inner, {builder.affine(row)});
    copy.replace(
        original.parallel,
        builder.unflatten(builder.affine(column), extents_of(target.tracer, original.parallel)));
    return copy(original.folds[0].inputs);
}

BufferId Walk::add_buffer(DType type, Size elements) {
    target.plan.buffers.push_back({.dtype = type, .elements = elements.id});
    return target.plan.buffers.size() - 1;
}

void Walk::allocate_parts(Size shares) {
    for (const ValueId part : wide.identity)
        parts.push_back(add_buffer(builder.dtype(part), shares * columns * 2));
}

WalkWriter::WalkWriter(const Walk& walk, const Launch& launch, Sizes sizes)
    : Placer(walk.builder.kernel, launch, walk.target), walk(walk), sizes_(std::move(sizes)) {}

Launch WalkWriter::launch(Walk& walk, WalkLaunch needs, const Write& write) {
    const Target& target = walk.target;
    Sizes sizes;
    needs.sizes.insert(needs.sizes.end(),
                       {walk.length, walk.columns, walk.offsets.groups, walk.offsets.stride});
    for (const Size size : needs.sizes) {
        const DType type = walk.original.index_type;
        sizes[size.id] = needs.values.emplace_back(size.is(1) ? walk.builder.number(1, type)
                                                              : walk.builder.argument(size, type));
    }
    if (needs.stores) {
        needs.written.push_back(walk.store.buffer);
        for (const Values& values :
             {operands_of(walk.store), walk.fold.identity, walk.fold.combined, walk.fold.appended})
            needs.values.insert(needs.values.end(), values.begin(), values.end());
    }
    needs.read.push_back(walk.offsets.buffer);

    Launch launch{.blocks = needs.blocks.id,
                  .threads = needs.threads,
                  .layout = fmt::format("{}: {}", ragged_layout, needs.purpose)};
    // The values may load the offsets too, and a buffer is passed once.
    for (const ValueId id : needed_for(walk.builder.kernel, needs.values)) {
        if (walk.builder[id].kind == ValueKind::load)
            std::erase(needs.read, walk.builder[id].immediate);
    }
    for (const auto* buffers : {&needs.read, &needs.written}) {
        for (const BufferId id : *buffers) {
            launch.arguments.push_back({Argument::Kind::buffer, id, target.plan.buffers[id].dtype,
                                        buffers == &needs.written});
        }
    }
    pass_operands(launch, walk.builder.kernel, target, std::move(needs.values));
    for (const Argument& argument : launch.arguments) {
        if (argument.kind == Argument::Kind::buffer)
            launch.transfers.push_back(
                {target.plan.buffers[argument.id].elements, argument.dtype, argument.written});
    }
    WalkWriter writer(walk, launch, std::move(sizes));
    write(writer);
    launch.routine = writer.finish();
    program::verify(launch.routine, target.limits.most_shared_bytes);
    return launch;
}

Expression WalkWriter::block() {
    const Expression own = coordinate(program::Coordinate::block);
    return let("block", cast(first_block() ? plus(*first_block(), own) : own, kernel.index_type));
}

Expression WalkWriter::offset(Expression group) {
    const Expression given =
        load(array_of(walk.offsets.buffer), times(group, size(walk.offsets.stride)));
    return let("offset",
               cast(clamped(cast(given, DType::i64), size(walk.length)), kernel.index_type));
}

Expression WalkWriter::search(Expression end,
                              const std::function<Expression(Expression)>& is_before) {
    const Expression low = variable("low", number(0, type(end).element));
    const Expression high = variable("high", end);
    repeat_while(less(low, high), [&] {
        const Expression middle = let("middle", plus(low, over(minus(high, low), index(2))));
        const Expression rises = let("rises", is_before(middle));
        add(program::Assign{low, apply(Op::select, {rises, plus(middle, index(1)), low})});
        add(program::Assign{high, apply(Op::select, {rises, high, middle})});
    });
    return low;
}

Expression WalkWriter::groups_before(Expression step) {
    const Expression goal = let("goal", plus(step, offset(index(0))));
    return search(at_most(step, size(walk.offsets.groups)), [&](Expression group) {
        return less(plus(group, offset(plus(group, index(1)))), goal);
    });
}

Expression WalkWriter::first_share(Expression group, Expression share_steps, Expression last) {
    const Expression first_row = offset(index(0));
    const Expression step = minus(plus(group, offset(group)), first_row);
    return let("first_share", clamped(over(step, share_steps), last));
}

Expressions WalkWriter::cast_like(Expressions state, const Values& like) {
    for (std::size_t i = 0; i < like.size(); ++i)
        state[i] = cast(state[i], kernel.values[like[i]].dtype);
    return state;
}

void WalkWriter::store_group(Expression group, Expression column, const Expressions& state) {
    const Expressions narrow = cast_like(state, walk.stored_state);
    bind_given(walk.stored_group, group);
    bind_given(walk.stored_column, column);
    for (std::size_t i = 0; i < walk.stored_state.size(); ++i)
        bind_given(walk.stored_state[i], narrow[i]);
    place(walk.store);
}

Expression WalkWriter::place_of(Part part, Expression share, Expression column) {
    const Expression row =
        plus(times(cast(share, DType::i64), index(2)), index(part == Part::head ? 0 : 1));
    return let("place", plus(times(row, size(walk.columns)), column));
}

void WalkWriter::save(Part part, Expression share, Expression column, const Expressions& state) {
    const Expression at = place_of(part, share, column);
    for (std::size_t i = 0; i < walk.parts.size(); ++i)
        add(program::Store{array_of(walk.parts[i]), at, {state[i]}});
}

Expressions WalkWriter::saved(Part part, Expression share, Expression column) {
    const Expression at = place_of(part, share, column);
    Expressions state;
    for (const BufferId buffer : walk.parts)
        state.push_back(let("saved", load(array_of(buffer), at)));
    return state;
}

}  // namespace gk::plan
