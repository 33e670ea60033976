#include "compiler/program/builder.hpp"

#include <algorithm>

namespace gk::program {
namespace {

struct Layout {
    int bytes = 0;
    int alignment = 1;
};

/// As a C++ compiler lays out what the printer declares.
Layout layout_of(const Routine& routine, Type type) {
    if (!type.state) {
        const int bytes = size_of(type.element) * type.lanes;
        return {bytes, bytes};
    }
    Layout layout;
    const auto align = [&](int size) { layout.bytes = (layout.bytes + size - 1) / size * size; };
    for (const ir::DType part : routine[*type.state].parts) {
        const int size = std::max(size_of(part), size_of(ir::DType::u32));
        align(size);
        layout = {layout.bytes + size, std::max(layout.alignment, size)};
    }
    align(layout.alignment);
    return layout;
}

}  // namespace

Expression Builder::coordinate(Coordinate which) {
    return make({routine.machine == Machine::gpu ? ir::DType::u32 : ir::DType::i64}, which);
}

Expression Builder::apply(ir::Op op, Expressions operands) {
    const Type result = info(op).rule == ir::TypeRule::comparison ? Type{ir::DType::boolean}
                                                                  : type(operands.back());
    return make(result, Apply{op, std::move(operands)});
}

Expression Builder::cast(Expression x, ir::DType to) {
    return type(x) == Type{to} ? x : make({to}, Apply{ir::Op::cast, {x}});
}

Expressions Builder::parts(Expression state) {
    Expressions all;
    for (const ir::DType part : routine[type(state).state.value()].parts)
        all.push_back(make({part}, Part{state, static_cast<int>(all.size())}));
    return all;
}

std::string Builder::unused_name(std::string_view stem) {
    auto known = uses_of_stems_.find(stem);
    if (known == uses_of_stems_.end()) known = uses_of_stems_.emplace(stem, 0).first;
    const int use = known->second++;
    return use == 0 && stem.size() > 1 ? known->first : known->first + std::to_string(use);
}

Expression Builder::local(std::string_view stem, Type type, Local::Role role) {
    return make(type, Local{unused_name(stem), role});
}

StateId Builder::state(State state) {
    routine.states.push_back(std::move(state));
    return static_cast<StateId>(routine.states.size() - 1);
}

ArrayId Builder::array(Array array) {
    array.name = unused_name(array.name);
    routine.arrays.push_back(std::move(array));
    return static_cast<ArrayId>(routine.arrays.size() - 1);
}

ArrayId Builder::shared(std::string_view stem, Type element, std::int64_t count, int alignment) {
    const ArrayId id =
        array({std::string(stem), Array::Kind::shared, element, true, count, alignment});
    const auto [bytes, least] = layout_of(routine, element);
    routine.shared_memory.allocate(id, bytes * count, std::max<int>(least, alignment));
    return id;
}

ArrayId Builder::declare(std::string_view stem, Type element, std::int64_t count) {
    const ArrayId id = array({std::string(stem), Array::Kind::declared, element, true, count});
    add(Declare{id});
    return id;
}

ArrayId Builder::view(std::string_view stem, ir::DType element, ArrayId bytes, Expression offset) {
    const ArrayId id = array({std::string(stem), Array::Kind::view, {element}});
    add(View{id, bytes, offset});
    return id;
}

Expression Builder::let(std::string_view stem, Expression value, Local::Role role) {
    const Expression name = local(stem, type(value), role);
    add(Let{name, value});
    return name;
}

void Builder::repeat(std::string_view stem, For loop, const std::function<void(Expression)>& body) {
    loop.counter = local(stem, type(loop.end));
    loop.body = nest([&] { body(loop.counter); });
    add(std::move(loop));
}

void Builder::repeat(std::string_view stem, Expression end, For::Advice advice,
                     const std::function<void(Expression)>& body) {
    repeat(stem, {.first = number(0, type(end).element), .end = end, .advice = advice}, body);
}

Expression Builder::merger(std::string_view stem, StateId state,
                           const std::function<Expression(Expression, Expression)>& body) {
    const Expression name = local(stem, Type::of(state), Local::Role::merger);
    DefineMerger definition{name, local("a", Type::of(state)), local("b", Type::of(state))};
    definition.body = nest([&] { definition.result = body(definition.earlier, definition.later); });
    add(std::move(definition));
    return name;
}

Block Builder::nest(const Body& body) {
    Block outer = std::exchange(routine.body, {});
    body();
    return std::exchange(routine.body, std::move(outer));
}

}  // namespace gk::program
