#include "compiler/check/elementwise.hpp"

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// A help line in the table of operations reads "name(parameters): text".
Builtin from_table(const ir::OpInfo& op, std::function<Value(Context&, const Arguments&)> check) {
    const std::size_t close = op.help.find("): ");
    return {op.name, op.help.substr(op.name.size() + 1, close - op.name.size() - 1),
            Place::anywhere, std::move(check), op.help.substr(close + 3)};
}

Array random_at(Context& cx, Op op, DType type, const Array& seed, const Array& position) {
    for (const auto& [given, role] : {std::pair(&seed, "seed"), std::pair(&position, "position")}) {
        if (!is_float(given->type.dtype)) continue;
        cx.fail(ErrorKind::type,
                fmt::format("a random number's {} must be an integer, not {}", role,
                            to_string(given->type)),
                "a cast, i64(...), gives 0.2 and 0.7 the same numbers; bitcast keeps them apart");
    }
    const Nodes operands{cast(cx, seed, DType::u64).node, cast(cx, position, DType::u64).node};
    return cx.typed(cx.graph.apply(op, type, operands));
}

Value bitcast(Context& cx, const Arguments& arguments) {
    const Array x = arguments.data(0);
    const DType type = *arguments.dtype(1);
    if (size_of(type) != size_of(x.type.dtype) || type == DType::boolean || is_complex(type) ||
        is_complex(x.type.dtype)) {
        cx.fail(ErrorKind::type,
                fmt::format("the bits of {} cannot be read as {}", name_of(x.type.dtype),
                            name_of(type)),
                "bitcast goes between real numbers of one width");
    }
    const NodeId bits = cx.graph.apply(Op::bitcast, type, {stored(cx, x)});
    Array result = cx.array(cx.graph.cast(bits, working_type(type)), {type});
    result.constant = x.constant;
    return as_chosen(cx, result);
}

Value clip(Context& cx, const Arguments& arguments) {
    std::vector<Array> given;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (i == 0 || arguments.has(i)) given.push_back(arguments.array(i));
    }
    Array x = given[0];
    if (const Type type = promote(cx, given); !type.untyped) x = convert(cx, x, type);
    if (arguments.has(1)) x = elementwise(cx, Op::maximum, {x, arguments.array(1)});
    if (arguments.has(2)) x = elementwise(cx, Op::minimum, {x, arguments.array(2)});
    return x;
}

Value round(Context& cx, const Arguments& a) {
    const NodeId decimals = a.has(1) ? a.integer(1) : cx.graph.integer(0);
    if (cx.graph.is(decimals, 0)) return elementwise(cx, Op::round, {a.array(0)});
    const Function* to_decimals = cx.scopes().function(Scope{.is_library = true}, "_round_to");
    return call(cx, to_decimals, {{"", a.array(0)}, {"", cx.untyped(decimals)}});
}

Value rank_of(Context& cx, const Arguments& arguments) {
    return cx.untyped(cx.graph.integer(arguments.array(0).rank));
}

}  // namespace

Array uniform_at(Context& cx, const Array& seed, const Array& position) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId bits = random_at(cx, Op::bits_at, DType::u32, seed, position).node;
    const NodeId top = g.apply(Op::shift_right, {bits, g.constant({DType::u32, 8})});
    return cx.typed(
        g.apply(Op::multiply, {g.cast(top, DType::f32), g.number(0x1p-24, DType::f32)}));
}

Array normal_at(Context& cx, const Array& seed, const Array& position) {
    return random_at(cx, Op::normal_at, DType::f32, seed, position);
}

std::vector<Builtin> elementwise_builtins() {
    using enum Place;
    std::vector<Builtin> rows{
        from_table(
            info(Op::cast),
            [](Context& cx, const Arguments& a) { return call(cx, *a.dtype(1), {{"", a[0]}}); }),
        from_table(info(Op::bitcast), bitcast),
        from_table(info(Op::bits_at),
                   [](Context& cx, const Arguments& a) {
                       return random_at(cx, Op::bits_at, DType::u32, a.array(0), a.array(1));
                   }),
        from_table(
            info(Op::normal_at),
            [](Context& cx, const Arguments& a) { return normal_at(cx, a.array(0), a.array(1)); }),
        {"uniform_at", "seed, i", anywhere,
         [](Context& cx, const Arguments& a) { return uniform_at(cx, a.array(0), a.array(1)); },
         "the random f32 in [0, 1) at position i of that seed's stream."},
        {"where", "condition, a, b", anywhere,
         [](Context& cx, const Arguments& a) {
             return where(cx, as_condition(cx, a[0], "the condition of 'where'"), a.array(1),
                          a.array(2));
         },
         "a where the condition holds, and b elsewhere."},
        {"clip", "x, low, high", anywhere, clip, "x, kept from low to high. Either may be None."},
        {"round", "x, decimals=0", anywhere, round,
         "x to that many decimal places, which may be negative; halves go to the even digit."},
        {"dtype", "x", anywhere,
         [](Context& cx, const Arguments& a) { return settled_type(cx, a.array(0).type).dtype; },
         "x's element type."},
        {"ndim", "x", anywhere, rank_of, "x's number of axes."},
    };
    for (const ir::OpInfo& op : ir::all_ops()) {
        if (op.help.empty() || op.rule == ir::TypeRule::special || op.op == Op::round) continue;
        rows.push_back(from_table(op, [&op](Context& cx, const Arguments& arguments) {
            std::vector<Array> operands;
            for (std::size_t i = 0; i < arguments.size(); ++i)
                operands.push_back(arguments.array(i));
            return elementwise(cx, op.op, operands);
        }));
    }
    return rows;
}

}  // namespace gk::check
