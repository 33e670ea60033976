#include "compiler/plan/schedule/cpu/packing.hpp"

#include <algorithm>
#include <ranges>

namespace gk::plan::cpu {

using namespace ir;
using Count = program::Count::Op;

PackingWriter::PackingWriter(const Kernel& kernel, const Launch& launch, const Work& work,
                             const Room& room, BufferId rooms, std::map<ExprId, ValueId> sizes)
    : Placer(kernel, launch, work.target),
      task(coordinate(program::Coordinate::block)),
      room_(room),
      rooms_(rooms),
      sizes_(std::move(sizes)),
      may_use_vectors_(work.may_use_vectors_around_nests()) {}

void PackingWriter::fill(Launch& launch, const Work& work, const Room& room,
                         std::vector<Size> sizes, const Write& write) {
    const Target& target = work.target;
    const BufferId rooms = target.scratch(target.tracer.at(launch.blocks) * room.bytes());
    launch.arguments.insert(launch.arguments.begin(),
                            {Argument::Kind::buffer, rooms, DType::u8, true});

    Kernel kernel = work.kernel;
    for (const auto* axes : {&kernel.parallel, &kernel.inner})
        std::ranges::copy(extents_of(target.tracer, *axes), std::back_inserter(sizes));
    Values arguments;
    std::map<ExprId, ValueId> by_size;
    for (const Size size : sizes) {
        const Value argument{ValueKind::argument, DType::i64, {}, size.id};
        const ValueId id = std::ranges::find(kernel.values, argument) - kernel.values.begin();
        if (id == kernel.values.size()) kernel.values.push_back(argument);
        arguments.push_back(by_size[size.id] = id);
    }
    pass_operands(launch, kernel, target, std::move(arguments));
    PackingWriter writer(kernel, launch, work, room, rooms, std::move(by_size));
    write(writer);
    launch.routine = writer.finish();
}

Expression PackingWriter::take_digit(Expression& rest, Expression count) {
    const Expression digit = let("digit", this->count(rest, Count::modulo, count));
    rest = let("rest", this->count(rest, Count::divide, count));
    return digit;
}

void PackingWriter::each_job(Size jobs, Size per_task,
                             const std::function<void(Expression)>& body) {
    const Expression first = let("first_job", count(task, Count::multiply, size(per_task.id)));
    repeat("job", {.first = first, .end = least(plus(first, size(per_task.id)), size(jobs.id))},
           body);
}

ArrayId PackingWriter::in_room(std::string_view stem, DType type, Expression owner, int offset) {
    return view(stem, type, array_of(rooms_), plus(times(owner, room_.bytes()), index(offset)));
}

ArrayId PackingWriter::totals_of(Expression owner, int product) {
    return in_room("totals", DType::f64, owner, product * room_.totals_bytes());
}

Stretch PackingWriter::stretch(const Side& side, Expression first, Expression length,
                               int capacity) {
    Stretch own{side, let("first", first)};
    own.count = let("count", least(count(size(side.size.id), Count::subtract, own.first), length));
    if (side.axes.size() <= 1) return own;
    for (std::size_t i = 0; i < side.axes.size(); ++i)
        own.coordinates.push_back(declare("coordinates", {DType::i64}, capacity));
    repeat("i", own.count, {}, [&](Expression i) {
        Expression rest = plus(own.first, i);
        for (std::size_t axis = side.axes.size(); axis-- > 0;)
            add(program::Store{
                own.coordinates[axis], i, {take_digit(rest, size(side.axes[axis].extent))}});
    });
    return own;
}

Stretch PackingWriter::take_stretch(Expression& rest, const Side& side, Expression length,
                                    int capacity) {
    const Expression blocks =
        count(plus(size(side.size.id), plus(length, index(-1))), Count::divide, length);
    return stretch(side, count(take_digit(rest, blocks), Count::multiply, length), length,
                   capacity);
}

void PackingWriter::bind_place(const Stretch& own, Expression i) {
    if (own.side.position) bind_given(*own.side.position, plus(own.first, i));
    for (std::size_t axis = 0; axis < own.side.axes.size(); ++axis)
        bind(own.side.axes[axis], own.coordinates.empty()
                                      ? plus(own.first, i)
                                      : let("coordinate", load(own.coordinates[axis], i)));
}

void PackingWriter::each_place(const Stretch& lines, const Stretch& lanes, const Values& needed,
                               const Visit& visit) {
    repeat("line", lines.count, {}, [&](Expression line) {
        bind_place(lines, line);
        hoist(needed);
        repeat("lane", lanes.count, {.in_vectors = may_use_vectors_}, [&](Expression lane) {
            bind_place(lanes, lane);
            visit(line, lane);
        });
    });
}

/// The steps are those in `packed`. The loops follow the factor's loads.
void PackingWriter::pack(const Factor& factor, ArrayId packed, const Stretch& side, int side_step,
                         const Stretch& depth, int term_step) {
    const auto store = [&](Expression i, Expression term) {
        const Expressions parts = place(factor.parts);
        Expression value = parts[0];
        for (const Expression part : std::span(parts).subspan(1))
            value = apply(Op::multiply, {value, part});
        add(program::Store{packed, plus(times(i, side_step), times(term, term_step)), {value}});
    };
    if (factor.runs_across) {
        each_place(depth, side, factor.parts,
                   [&](Expression term, Expression i) { store(i, term); });
    } else {
        each_place(side, depth, factor.parts, store);
    }
}

ArrayId PackingWriter::right_of(DType type, int product) {
    return in_room("right", type, task, room_.right_start(product));
}

void PackingWriter::multiply(const Product& product, int number, const Stretch& rows,
                             const Stretch& columns, const Stretch& depth, Expression is_first) {
    pack_right(product, number, columns, depth);
    multiply_by_right(product, number, rows, columns, depth, is_first);
}

void PackingWriter::pack_right(const Product& product, int number, const Stretch& columns,
                               const Stretch& depth) {
    pack(product.right, right_of(product.sum_type(), number), columns, 1, depth,
         room_.layout.pitch());
}

void PackingWriter::multiply_by_right(const Product& product, int number, const Stretch& rows,
                                      const Stretch& columns, const Stretch& depth,
                                      Expression is_first) {
    program::PackedLayout layout = room_.layout;
    jump_if(make({DType::boolean},
                 program::MustStop{
                     times(count(rows.count, Count::multiply, columns.count), layout.depth)}),
            program::Jump::leave_routine);
    layout.left_runs_across = product.left.runs_across;
    layout.squares_differences = product.squares_differences;
    const ArrayId left = in_room("left", product.sum_type(), task, room_.left_start());
    const ArrayId right = right_of(product.sum_type(), number);
    pack(product.left, left, rows, layout.left_row_step(), depth, layout.left_term_step());
    add(program::MultiplyPacked{totals_of(task, number), left, right, layout, rows.count,
                                columns.count, depth.count, is_first});
}

Expression PackingWriter::result(const Product& product, ArrayId totals, Expression row,
                                 Expression column) {
    Expression sum = load(totals, cell(row, column));
    for (const auto& [op, by] : std::views::reverse(product.scalings))
        sum = apply(op, {sum, cast(place(by), DType::f64)});
    return let("sum", cast(sum, product.sum_type()));
}

}  // namespace gk::plan::cpu
