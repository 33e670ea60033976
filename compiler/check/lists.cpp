#include "compiler/check/lists.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

NodeId node_of(ir::GraphBuilder& g, const Elements& elements, DType type) {
    if (is_complex(type)) {
        const auto part = [&](int which) {
            Elements parts = elements;
            for (NodeId& item : parts.items) item = g.part(item, which);
            return node_of(g, parts, part_type(type));
        };
        const NodeId real = part(0);
        return g.complex(real, part(1));
    }
    std::vector<Scalar> constants;
    for (const NodeId item : elements.items) {
        if (const auto value = g.constant_of(item)) constants.push_back(*value);
    }
    if (constants.size() == elements.items.size()) return g.table(elements.shape, constants, type);
    Nodes parts;
    for (const NodeId item : elements.items) parts.push_back(g.expand(item, 1));
    const NodeId flat = g.concat(parts, 0);
    if (elements.shape.size() == 1) return flat;
    Nodes sizes;
    for (const std::int64_t size : elements.shape) sizes.push_back(g.integer(size));
    return g.reshape(flat, sizes);
}

/// Large constants are held as u64, which does not hold their negative neighbours.
Array widen_untyped(Context& cx, const Array& part, const Type& type) {
    return convert(cx, part, type,
                   type.untyped && type.dtype != DType::u64 ? Fit::wrap : Fit::check);
}

}  // namespace

Array list_of(Context& cx, Elements elements, const Type& type) {
    if (elements.shape.empty()) return cx.array(elements.items[0], type);
    Array list = cx.array(node_of(cx.graph, elements, working_type(type.dtype)), type);
    list.constant =
        std::ranges::all_of(elements.items, [&](NodeId item) { return cx.typed(item).constant; });
    list.elements = std::make_shared<Elements>(std::move(elements));
    return list;
}

bool is_host_list(const Context& cx, const Array& x) {
    return x.elements &&
           std::ranges::all_of(x.elements->items, [&](NodeId item) { return cx.graph[item].host; });
}

std::vector<Array> in_common_type(Context& cx, std::vector<Array> parts) {
    const Type type = settled_type(cx, promote(cx, parts));
    for (Array& part : parts) part = convert(cx, part, type);
    return parts;
}

Array stack(Context& cx, const std::vector<Array>& parts, int axis) {
    if (parts.empty()) return list_of(cx, {{0}}, {DType::f64, true});
    for (const Array& part : parts) {
        if (part.rank == parts[0].rank) continue;
        cx.fail(
            ErrorKind::rank,
            fmt::format("the items of a list have one shape, but these have the ranks {} and {}",
                        parts[0].rank, part.rank));
    }
    const auto is_like_first = [&](const Array& part) {
        return part.rank == 0 || (part.elements && parts[0].elements &&
                                  part.elements->shape == parts[0].elements->shape);
    };
    if (axis == 0 && std::ranges::all_of(parts, is_like_first)) {
        const Type type = promote(cx, parts);
        Elements elements{parts[0].rank == 0 ? ir::Attributes{} : parts[0].elements->shape};
        elements.shape.insert(elements.shape.begin(), std::ssize(parts));
        for (const Array& part : parts) {
            for (const NodeId item : part.rank == 0 ? Nodes{part.node} : part.elements->items) {
                elements.items.push_back(widen_untyped(cx, cx.array(item, part.type), type).node);
            }
        }
        return list_of(cx, std::move(elements), type);
    }
    const std::vector<Array> converted = in_common_type(cx, parts);
    Nodes nodes;
    for (const Array& part : converted) nodes.push_back(cx.graph.expand(part.node, 1, axis));
    Array result = cx.array(cx.graph.concat(nodes, axis), converted[0].type);
    result.constant = std::ranges::all_of(parts, &Array::constant);
    return result;
}

std::vector<Value> unpack(Context& cx, const Value& value) {
    const auto* list = value.as<Array>();
    if (list == nullptr || !list->elements) return items_of(value);
    const auto& [shape, items] = *list->elements;
    std::vector<Value> rows;
    for (std::int64_t row = 0; row < shape[0]; ++row) {
        const std::int64_t length = std::ssize(items) / shape[0];
        const auto first = items.begin() + row * length;
        rows.emplace_back(
            list_of(cx, {{shape.begin() + 1, shape.end()}, {first, first + length}}, list->type));
    }
    return rows;
}

NodeId integer_argument(Context& cx, const Value& value, std::string_view role) {
    const auto* number = value.as<Array>();
    if (number == nullptr || number->rank != 0 || !is_integer(number->type.dtype)) {
        cx.fail(ErrorKind::type,
                fmt::format("expected an integer as {}, found {}", role, to_string(value)),
                number != nullptr && is_float(number->type.dtype)
                    ? "divide with //, or cast with i64(...)"
                    : "");
    }
    NodeId node = number->node;
    if (number->type.dtype == DType::u64) {
        node = cx.graph.apply(Op::minimum, {node, cx.graph.constant({DType::u64, INT64_MAX})});
    }
    return cx.on_host(cx.graph.cast(node, DType::i64));
}

Nodes integers_argument(Context& cx, const Value& value, std::string_view role) {
    Nodes integers;
    for (const Value& item : unpack(cx, value))
        integers.push_back(integer_argument(cx, item, role));
    return integers;
}

Nodes shape_argument(Context& cx, const Value& value) {
    ir::GraphBuilder& g = cx.graph;
    const Nodes sizes = integers_argument(cx, value, "a size");
    for (const NodeId size : sizes) {
        cx.require(g.apply(Op::greater_equal, {size, g.integer(0)}), ErrorKind::value,
                   "a size cannot be negative, but this one is {}", {size});
    }
    return sizes;
}

bool flag_argument(Context& cx, const Value& value, std::string_view name) {
    if (value.as<None>() != nullptr) return false;
    const std::optional<Scalar> flag = cx.fixed_value(as_condition(cx, value, name).node);
    if (!flag) cx.fail(ErrorKind::argument, fmt::format("{} must be a constant", name));
    return flag->bits != 0;
}

int axis_argument(Context& cx, const Value& value, int rank) {
    const std::optional<Scalar> fixed = cx.fixed_value(integer_argument(cx, value, "the axis"));
    if (!fixed) cx.fail(ErrorKind::argument, "an axis must be a constant");
    const std::int64_t axis = fixed->as_int();
    if (axis < -rank || axis >= rank) {
        cx.fail(ErrorKind::rank,
                fmt::format("there is no axis {} in an array of rank {}", axis, rank));
    }
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

ir::Attributes axes_argument(Context& cx, const Value& value, int rank) {
    ir::Attributes axes;
    if (value.as<None>() != nullptr) {
        axes.resize(rank);
        std::iota(axes.begin(), axes.end(), 0);
        return axes;
    }
    for (const Value& item : unpack(cx, value)) {
        const int axis = axis_argument(cx, item, rank);
        if (std::ranges::find(axes, axis) != axes.end()) {
            cx.fail(ErrorKind::argument, fmt::format("axis {} is given twice", axis));
        }
        axes.push_back(axis);
    }
    return axes;
}

}  // namespace gk::check
