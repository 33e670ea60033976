#include <algorithm>
#include <array>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/indexing.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/storing.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

Array view_argument(Context& cx, const Arguments& arguments) {
    const Array x = arguments.array(0);
    return settle(cx, x);
}

Array size_value(Context& cx, NodeId node) {
    Array size = cx.untyped(node);
    size.constant = false;
    return size;
}

Value length(Context& cx, const Arguments& a) {
    if (const auto* tuple = a[0].as<Tuple>())
        return cx.untyped(cx.graph.integer(std::ssize(tuple->items)));
    const Array x = a.array(0);
    if (x.rank == 0) cx.fail(ErrorKind::rank, "a scalar has no length");
    return size_value(
        cx, x.elements ? cx.graph.integer(x.elements->shape[0]) : cx.graph.dim(x.node, 0));
}

Value reshape(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = view_argument(cx, a);
    Nodes sizes = integers_argument(cx, a[1], "a size");
    const NodeId total = g.product(g.shape(x.node));
    const Nodes given = sizes;
    const NodeId one = g.integer(1);

    NodeId known = one;
    NodeId unknowns = g.integer(0);
    NodeId valid = g.boolean(true);
    for (const NodeId size : given) {
        const NodeId is_unknown = g.apply(Op::equal, {size, g.integer(-1)});
        known = g.apply(Op::multiply, {known, g.select(is_unknown, one, size)});
        unknowns = g.apply(Op::add, {unknowns, g.cast(is_unknown, DType::i64)});
        valid = g.both(valid, g.apply(Op::greater_equal, {size, g.integer(-1)}));
    }
    for (NodeId& size : sizes) {
        size = g.select(g.apply(Op::equal, {size, g.integer(-1)}),
                        g.apply(Op::floor_divide, {total, known}), size);
    }
    const NodeId most_unknowns = g.cast(g.apply(Op::not_equal, {known, g.integer(0)}), DType::i64);
    valid = g.both(valid, g.apply(Op::less_equal, {unknowns, most_unknowns}));
    valid = g.both(valid, g.apply(Op::equal, {g.product(sizes), total}));

    std::string message = "{} elements cannot take the shape [";
    for (std::size_t i = 0; i < given.size(); ++i) message += i == 0 ? "{}" : ", {}";
    Nodes shown{total};
    shown.insert(shown.end(), given.begin(), given.end());
    cx.require(valid, ErrorKind::shape, message + "]", shown);
    return rearranged(cx, x, g.reshape(x.node, sizes));
}

Value transpose(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    ir::Attributes axes = axes_argument(cx, a[1], x.rank);
    if (!a.has(1)) std::ranges::reverse(axes);
    if (std::ssize(axes) != x.rank) {
        cx.fail(ErrorKind::rank,
                fmt::format("'axes' must name all {} axes, and names {}", x.rank, axes.size()));
    }
    return rearranged(cx, x, cx.graph.rearrange(x.node, axes));
}

Value broadcast_to(Context& cx, const Arguments& a) {
    const Array x = view_argument(cx, a);
    const Nodes sizes = shape_argument(cx, a[1]);
    if (std::ssize(sizes) < x.rank) {
        cx.fail(ErrorKind::rank, fmt::format("an array of rank {} does not broadcast to rank {}",
                                             x.rank, sizes.size()));
    }
    return cx.array(cx.graph.broadcast(x.node, sizes), x.type);
}

/// The items of `[a, b]` or `(a, b)`. A written list reaches here as a tuple.
std::vector<Array> parts_argument(Context& cx, const Value& value, std::string_view callee) {
    if (value.as<Tuple>() == nullptr &&
        (value.as<Array>() == nullptr || !value.as<Array>()->elements)) {
        cx.fail(
            ErrorKind::type,
            fmt::format("'{}' takes a list or a tuple of arrays, not {}", callee, to_string(value)),
            fmt::format("write {}([a, b])", callee));
    }
    std::vector<Array> parts;
    for (const Value& item : unpack(cx, value)) parts.push_back(as_array(cx, item, "a part"));
    if (parts.empty())
        cx.fail(ErrorKind::value, fmt::format("'{}' needs at least one array", callee));
    return parts;
}

Value concat(Context& cx, const Arguments& a) {
    const std::vector<Array> parts = in_common_type(cx, parts_argument(cx, a[0], "concat"));
    if (parts[0].rank == 0)
        cx.fail(ErrorKind::rank, "scalars have no axis to be joined along", "write a list: [a, b]");
    Nodes nodes;
    for (const Array& part : parts) {
        if (part.rank != parts[0].rank) {
            cx.fail(ErrorKind::rank, fmt::format("the parts of 'concat' have the ranks {} and {}",
                                                 parts[0].rank, part.rank));
        }
        nodes.push_back(part.node);
    }
    const int axis = a.has(1) ? axis_argument(cx, a[1], parts[0].rank) : 0;
    Array result = cx.array(cx.graph.concat(nodes, axis), parts[0].type);
    if (result.rank == 1 &&
        std::ranges::all_of(parts, [&](const Array& part) { return is_host_list(cx, part); })) {
        Elements joined;
        for (const Array& part : parts)
            std::ranges::copy(part.elements->items, std::back_inserter(joined.items));
        joined.shape = {std::ssize(joined.items)};
        result.elements = std::make_shared<Elements>(std::move(joined));
    }
    return result;
}

Value stack_along(Context& cx, const Arguments& a) {
    const std::vector<Array> parts = parts_argument(cx, a[0], "stack");
    return stack(cx, parts, a.has(1) ? axis_argument(cx, a[1], parts[0].rank + 1) : 0);
}

Value flip(Context& cx, const Arguments& a) {
    const Array x = view_argument(cx, a);
    NodeId node = x.node;
    for (const std::int64_t axis : axes_argument(cx, a[1], x.rank))
        node = cx.graph.flip(node, static_cast<int>(axis));
    return rearranged(cx, x, node);
}

NodeId roll_axis(ir::GraphBuilder& g, NodeId x, int axis, NodeId shift) {
    const NodeId size = g.dim(x, axis);
    const NodeId padded =
        g.pad(x, axis, g.apply(Op::modulo, {shift, size}), g.integer(0), ir::PadMode::wrap);
    return g.slice(padded, axis, g.integer(0), g.integer(1), size);
}

Value roll(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = view_argument(cx, a);
    if (!a.has(2)) {
        const Nodes sizes = g.shape(x.node);
        const NodeId flat = g.reshape(x.node, {g.product(sizes)});
        return cx.array(g.reshape(roll_axis(g, flat, 0, a.integer(1)), sizes), x.type);
    }
    const Nodes shifts = integers_argument(cx, a[1], "a shift");
    const ir::Attributes axes = axes_argument(cx, a[2], x.rank);
    if (shifts.size() != 1 && shifts.size() != axes.size()) {
        cx.fail(ErrorKind::argument,
                fmt::format("{} shifts are given for {} axes", shifts.size(), axes.size()));
    }
    NodeId node = x.node;
    for (std::size_t i = 0; i < axes.size(); ++i)
        node = roll_axis(g, node, static_cast<int>(axes[i]), shifts[i % shifts.size()]);
    return cx.array(node, x.type);
}

/// As NumPy takes them: one width, a pair for every axis, or a width or a pair for each.
std::vector<Nodes> pad_widths(Context& cx, const Value& value, int rank) {
    const std::vector<Value> items = unpack(cx, value);
    const auto* first = items.empty() ? nullptr : items[0].as<Array>();
    std::vector<Nodes> widths;
    if (first != nullptr && first->rank == 0) {
        widths.push_back(shape_argument(cx, value));
    } else {
        for (const Value& item : items) widths.push_back(shape_argument(cx, item));
    }
    if (widths.size() == 1) widths.resize(rank, Nodes(widths[0]));
    const auto is_pair = [](const Nodes& sides) { return sides.size() == 1 || sides.size() == 2; };
    if (std::ssize(widths) != rank || !std::ranges::all_of(widths, is_pair)) {
        cx.fail(ErrorKind::argument,
                "the width of 'pad' is a number, a pair (before, after), or a pair for each axis");
    }
    return widths;
}

NodeId padded(Context& cx, const Array& x, const std::vector<Nodes>& widths, ir::PadMode mode,
              std::optional<NodeId> value) {
    ir::GraphBuilder& g = cx.graph;
    NodeId node = x.node;
    int axis = 0;
    for (const Nodes& sides : widths) {
        if (!value) {
            const NodeId adds = g.apply(
                Op::greater, {g.apply(Op::maximum, {sides.front(), sides.back()}), g.integer(0)});
            cx.require(g.either(g.negation(adds),
                                g.apply(Op::greater, {g.dim(x.node, axis), g.integer(0)})),
                       ErrorKind::value, "an empty axis can be padded only with a constant");
        }
        node = g.pad(node, axis++, sides.front(), sides.back(), mode, value);
    }
    return node;
}

/// The axis and its mirror image together are one period of the padded axis.
NodeId mirrored(Context& cx, Array x, const std::vector<Nodes>& widths) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId zero = g.integer(0);
    for (int axis = 0; axis < x.rank; ++axis) {
        const Nodes& sides = widths[axis];
        if (g.is(sides.front(), 0) && g.is(sides.back(), 0)) continue;
        const NodeId size = g.apply(
            Op::add, {g.dim(x.node, axis), g.apply(Op::add, {sides.front(), sides.back()})});
        std::vector<Nodes> along_axis(x.rank, {zero});
        along_axis[axis] = sides;
        x.node = g.concat({x.node, g.flip(x.node, axis)}, axis);
        x.node = g.slice(padded(cx, x, along_axis, ir::PadMode::wrap, {}), axis, zero, g.integer(1),
                         size);
    }
    return x.node;
}

Value pad(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    constexpr std::array<std::string_view, 4> modes{"constant", "edge", "reflect", "wrap"};
    const std::string name = a.string(2, "constant");
    const auto* const found = std::ranges::find(modes, name);
    if (found == modes.end() && name != "symmetric") {
        cx.fail(ErrorKind::value, fmt::format("'pad' has no mode '{}'", name),
                "the modes are constant, edge, reflect, symmetric and wrap");
    }
    Array x = a.array(0);
    if (x.type.untyped && a.has(3)) x = convert(cx, x, promote(cx, x.type, a.array(3).type));
    x = settle(cx, x);
    const std::vector<Nodes> widths = pad_widths(cx, a[1], x.rank);
    if (name == "symmetric") return cx.array(mirrored(cx, x, widths), x.type);
    const auto mode = static_cast<ir::PadMode>(found - modes.begin());
    if (mode != ir::PadMode::constant) return cx.array(padded(cx, x, widths, mode, {}), x.type);
    const Array value = a.has(3) ? a.array(3) : cx.typed(g.boolean(false));
    if (value.rank != 0) cx.fail(ErrorKind::rank, "the value of 'pad' must be a scalar");
    return store_into(cx, x, value, [&](const Array& inside, const Array& border) {
        return padded(cx, inside, widths, mode, border.node);
    });
}

Value windows(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = view_argument(cx, a);
    const Nodes lengths = shape_argument(cx, a[1]);
    ir::Attributes axes = axes_argument(cx, a[2], x.rank);
    if (!a.has(2) && axes.size() > lengths.size())
        axes.erase(axes.begin(), axes.end() - std::ssize(lengths));
    if (axes.size() != lengths.size()) {
        cx.fail(ErrorKind::rank,
                fmt::format("{} window sizes are given for {} axes", lengths.size(), axes.size()));
    }
    NodeId node = x.node;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const Nodes sizes{lengths[i], g.dim(x.node, static_cast<int>(axes[i]))};
        cx.require(g.apply(Op::less_equal, sizes), ErrorKind::shape,
                   "a window of {} does not fit an axis of size {}", sizes);
        node = g.windows(node, static_cast<int>(axes[i]), lengths[i]);
    }
    return cx.array(node, x.type);
}

}  // namespace

Array rearranged(Context& cx, const Array& x, NodeId node) {
    Array result = cx.array(node, x.type);
    result.constant = x.constant;
    return node == x.node ? x : settle(cx, result);
}

std::vector<Builtin> shape_builtins() {
    using enum Place;
    return {
        {"shape", "x", arrays,
         [](Context& cx, const Arguments& a) {
             const Array x = a.array(0);
             return list_of(cx, {{x.rank}, cx.graph.shape(x.node)}, {DType::i64, true});
         },
         "the list of x's sizes."},
        {"len", "x", arrays, length, "the size of x's first axis."},
        {"size", "x", arrays,
         [](Context& cx, const Arguments& a) {
             return size_value(cx, cx.graph.product(cx.graph.shape(a.array(0).node)));
         },
         "the number of x's elements."},
        {"reshape", "x, shape", arrays, reshape,
         "x's elements, in row-major order, in another shape. One size may be -1."},
        {"transpose", "x, axes=None", arrays, transpose,
         "x with its axes reversed, or in the order given."},
        {"broadcast_to", "x, shape", arrays, broadcast_to, "x, repeated to fill the shape."},
        {"concat", "parts, axis=0", arrays, concat,
         "the arrays of a list, joined along an axis that they have."},
        {"stack", "parts, axis=0", arrays, stack_along,
         "the arrays of a list, joined along a new axis."},
        {"flip", "x, axis=None", arrays, flip, "x reversed, along every axis or those given."},
        {"roll", "x, shift, axis=None", arrays, roll,
         "x shifted along an axis, or as one vector; what leaves at the end comes in at the "
         "start."},
        {"pad", "x, width, mode=\"constant\", value=0", arrays, pad,
         R"(x with a border. The other modes are "edge", "reflect", "symmetric" and "wrap".)"},
        {"windows", "x, sizes, axis=None", arrays, windows,
         "the sliding windows over the last axes, or those given, as new last axes."},
    };
}

}  // namespace gk::check
