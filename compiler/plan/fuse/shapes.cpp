#include "compiler/plan/fuse/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gk::plan {
namespace {

using namespace ir;
using dsl::ErrorKind;

std::string to_string(const Shape& shape) {
    std::vector<std::int64_t> sizes;
    for (const Size size : shape) sizes.push_back(size.tracer->peek(size).as_int());
    return fmt::format("[{}]", fmt::join(sizes, ", "));
}

}  // namespace

Size pinned_if_small(Size size) {
    return holds(size <= (size.tracer->is_generic ? 0 : max_pinned_size))
               ? size.tracer->size(pin(size))
               : size;
}

bool same_shape(const Shape& a, const Shape& b) {
    return std::ranges::equal(a, b,
                              [](Size x, Size y) { return prefers(x == y) && holds(x == y); });
}

Shape row_major_strides(Tracer& tracer, const Shape& shape) {
    Shape strides(shape.size(), tracer.size(1));
    for (std::size_t axis = shape.size(); axis-- > 1;)
        strides[axis - 1] = strides[axis] * shape[axis];
    return strides;
}

Shapes::Shapes(const Graph& graph, const Sites& sites, Tracer& tracer)
    : graph_(graph), sites_(sites), tracer_(tracer) {
    for (const Node& node : graph) {
        if (node.kind == NodeKind::require) check(node);
        values_.push_back(node.host ? value_of(node) : Size{});
        shapes_.push_back(node.host || has_effect(node.kind) ? Shape{} : shape_of(node));
        require_countable(node, shapes_.back());
    }
}

bool Shapes::is_empty(NodeId id) const {
    return std::ranges::any_of(shapes_[id], [](Size size) { return size.is(0); });
}

void Shapes::check(const Node& requirement) const {
    const RequireParts parts(requirement);
    if (holds(values_[parts.condition])) return;
    std::string message = requirement.text;
    for (const NodeId shown : parts.shown) {
        message.replace(message.find("{}"), 2, ir::to_string(tracer_.peek(values_[shown])));
    }
    fail_at(sites_, requirement.site, parts.error, message);
}

void Shapes::require_countable(const Node& node, const Shape& shape) const {
    const auto is_operands = [&](NodeId operand) {
        return std::ranges::equal(shapes_[operand], shape, {}, &Size::id, &Size::id);
    };
    if (node.kind == NodeKind::input || shape.empty() ||
        std::ranges::any_of(node.operands, is_operands))
        return;
    Size count = tracer_.constant(Scalar::of_float(1));
    for (const Size size : shape) {
        const Size factor =
            tracer_.apply(Op::cast, DType::f64, std::array{size.is(0) ? tracer_.size(1) : size});
        count = tracer_.apply(Op::multiply, DType::f64, std::array{count, factor});
    }
    if (holds(tracer_.apply(Op::less_equal, DType::boolean,
                            std::array{count, tracer_.constant(Scalar::of_float(max_elements))})))
        return;
    fail_at(sites_, node.site, ErrorKind::limit,
            fmt::format("the shape {} has more than 2^48 elements", to_string(shape)));
}

Size Shapes::value_of(const Node& node) const {
    if (node.kind == NodeKind::input)
        return tracer_.fact(Expr::Kind::scalar, node.dtype, input_index(node));
    if (node.kind == NodeKind::constant) return tracer_.constant(constant_value(node));
    if (node.kind == NodeKind::opaque) {
        return is_preference(node)
                   ? tracer_.constant(Scalar::of_bool(allows(values_[source_of(node)])))
                   : tracer_.opaque(values_[source_of(node)]);
    }
    if (node.kind == NodeKind::dim) return shapes_[DimParts(node).array][DimParts(node).axis];
    if (node.kind != NodeKind::elementwise) unexpected(node);
    Shape operands;
    for (const NodeId operand : node.operands) operands.push_back(values_[operand]);
    return tracer_.apply(node.op, node.dtype, operands);
}

Shape Shapes::sizes(std::span<const NodeId> nodes) const {
    Shape shape;
    for (const NodeId node : nodes) shape.push_back(pinned_if_small(values_[node]));
    return shape;
}

Shape Shapes::common(const Node& user, std::span<const NodeId> operands) const {
    Shape result;
    for (const NodeId operand : operands) {
        const Shape& shape = shapes_[operand];
        const Shape before = result;
        if (shape.size() > result.size())
            result.insert(result.begin(), shape.size() - result.size(), tracer_.size(1));
        auto own = result.end() - std::ssize(shape);
        for (const Size size : shape) {
            Size& known = *own++;
            if (known.is(1)) known = size;
            if (size.is(1) || holds(known == size)) continue;
            fail_at(
                sites_, user.site, ErrorKind::shape,
                fmt::format("the shapes {} and {} do not broadcast together", to_string(before),
                            to_string(shape)),
                "counted from the last axis, sizes must be equal or 1; x[:, None] adds an axis");
        }
    }
    return result;
}

void Shapes::require_broadcast(const Node& node, const Shape& from, const Shape& to) const {
    auto target = to.end() - std::ssize(from);
    for (const Size size : from) {
        if (const Size wanted = *target++; size.is(1) || holds(size == wanted)) continue;
        fail_at(
            sites_, node.site, ErrorKind::shape,
            fmt::format("the shape {} does not broadcast to {}", to_string(from), to_string(to)));
    }
}

Shape Shapes::region(const Node& update) const {
    Shape counts;
    const UpdateParts parts(update);
    for (const Range& range : parts.ranges) counts.push_back(pinned_if_small(values_[range.count]));
    return counts;
}

Shape Shapes::concatenated(const Node& node) const {
    const ConcatParts parts(node);
    const int axis = parts.axis;
    const Shape& first = shapes_[parts.pieces[0]];
    Size total = tracer_.size(0);
    for (const NodeId part : parts.pieces) {
        Shape shape = shapes_[part];
        total = total + std::exchange(shape[axis], first[axis]);
        if (same_shape(shape, first)) continue;
        const auto written = [&](NodeId id) {
            const bool is_stacked =
                graph_[id].kind == NodeKind::rearrange && RearrangeParts(graph_[id]).axes[axis] < 0;
            return to_string(shapes_[is_stacked ? source_of(graph_[id]) : id]);
        };
        fail_at(sites_, node.site, ErrorKind::shape,
                fmt::format("arrays of the shapes {} and {} cannot be joined along axis {}",
                            written(parts.pieces[0]), written(part), axis));
    }
    Shape shape = first;
    shape[axis] = pinned_if_small(total);
    return shape;
}

Shape Shapes::shape_of(const Node& node) const {
    Shape shape = node.operands.empty() ? Shape{} : shapes_[node.operands[0]];
    switch (node.kind) {
        case NodeKind::input:
            for (int i = 0; i < node.rank; ++i)
                shape.push_back(pinned_if_small(
                    tracer_.fact(Expr::Kind::size, DType::i64, input_index(node), i)));
            return shape;
        case NodeKind::table:
            for (const std::int64_t size : TableParts(node).shape)
                shape.push_back(tracer_.size(size));
            return shape;
        case NodeKind::rearrange: {
            Shape arranged;
            for (const std::int64_t source : RearrangeParts(node).axes)
                arranged.push_back(source < 0 ? tracer_.size(1) : shape[source]);
            return arranged;
        }
        case NodeKind::broadcast:
            require_broadcast(node, shape, sizes(sizes_of(node)));
            [[fallthrough]];
        case NodeKind::iota:
        case NodeKind::reshape: return sizes(sizes_of(node));
        case NodeKind::slice: {
            const SliceParts slice(node);
            shape[slice.axis] = pinned_if_small(values_[slice.range.count]);
            return shape;
        }
        case NodeKind::concat: return concatenated(node);
        case NodeKind::pad: {
            const PadParts pad(node);
            const Shape widths{values_[pad.before], values_[pad.after]};
            for (const Size width : widths) require_countable(node, {width});
            shape[pad.axis] = pinned_if_small(shape[pad.axis] + widths[0] + widths[1]);
            return shape;
        }
        case NodeKind::windows: {
            const WindowsParts windows(node);
            shape.push_back(pinned_if_small(values_[windows.length]));
            shape[windows.axis] = pinned_if_small(shape[windows.axis] - shape.back() + 1);
            return shape;
        }
        case NodeKind::fourier:
            shape.back() = pinned_if_small(values_[FourierParts(node).count]);
            return shape;
        case NodeKind::gather: return common(node, GatherParts(node).positions);
        case NodeKind::update:
            require_broadcast(node, shapes_[UpdateParts(node).value], region(node));
            return shape;
        case NodeKind::reduce: {
            const FoldParts parts(node);
            for (std::size_t i = parts.axes.size(); i-- > 0;)
                shape.erase(shape.begin() + parts.axes[i]);
            return shape;
        }
        case NodeKind::sort:
            shape.back() = pinned_if_small(values_[SortParts(node).count]);
            return shape;
        case NodeKind::group_reduce:
            shape[0] = pinned_if_small(shapes_[*FoldParts(node).offsets][0] - 1);
            return shape;
        case NodeKind::scatter: {
            const ScatterParts scatter(node);
            require_broadcast(node, shapes_[scatter.values],
                              common(node, scatter.guard_and_positions));
            return shape;
        }
        case NodeKind::mark:
        case NodeKind::stop_gradient:
        case NodeKind::scan:
        case NodeKind::result: return shape;
        case NodeKind::elementwise:
        case NodeKind::stretch:
        case NodeKind::position:
        case NodeKind::variable:
        case NodeKind::loop: return common(node, node.operands);
        case NodeKind::constant:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::gradient: break;
    }
    unexpected(node);
}

}  // namespace gk::plan
