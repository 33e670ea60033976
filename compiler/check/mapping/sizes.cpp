#include "compiler/check/mapping/sizes.hpp"

#include "compiler/check/known_sizes.hpp"

namespace gk::check {

using namespace ir;

BodySizes::BodySizes(Context& cx, const Body& body) : cx_(cx), g_(cx.graph), body_(body) {
    for (NodeId id = body.begin(); id < body.end(); ++id) {
        const std::optional<NodeId> array = body.is_needed(id) ? body.packed_in(id) : std::nullopt;
        if (!array) continue;
        const Nodes sizes = of(*array);
        for (const NodeId size : sizes) {
            if (g_.constant_of(size) || !fix_size(cx, size, fixed_)) continue;
            hosts_.clear();
            shapes_.clear();
        }
    }
}

NodeId BodySizes::fixed(NodeId size) const {
    const auto found = fixed_.find(size);
    return found == fixed_.end() ? size
                                 : g_.constant(Scalar::of_int(found->second, g_.dtype(size)));
}

NodeId BodySizes::host(NodeId id) {
    if (!body_.has(id)) {
        // Sizes are compared as nodes, and each block has its own node for a constant.
        if (const std::optional<Scalar> value = g_.constant_of(id)) return g_.constant(*value);
        if (g_[id].kind != NodeKind::dim) return fixed(id);
        const DimParts size(g_[id]);
        return of(size.array)[size.axis];
    }
    if (const auto known = hosts_.find(id); known != hosts_.end()) return known->second;
    const auto deeper = cx_.descend();
    Node node = body_[id];
    if (node.kind == NodeKind::dim) {
        const NodeId size = of(DimParts(node).array)[DimParts(node).axis];
        return hosts_[id] = size;
    }
    node.operands = hosts(node.operands);
    const Setting<SiteId> place(g_.site, node.site);
    const Setting<MathMode> math(g_.math, node.math);
    const NodeId copy = g_.copy(std::move(node));
    return hosts_[id] = copy;
}

Nodes BodySizes::hosts(NodeSpan nodes) {
    Nodes copies;
    for (const NodeId node : nodes) copies.push_back(host(node));
    return copies;
}

const Nodes& BodySizes::of(NodeId id) {
    if (const auto known = shapes_.find(id); known != shapes_.end()) return known->second;
    Nodes shape;
    if (!body_.has(id)) {
        for (int axis = 0; axis < g_.rank(id); ++axis) {
            const std::optional<std::int64_t> size = known_size(g_, id, axis);
            shape.push_back(size ? g_.integer(*size) : fixed(g_.dim(id, axis)));
        }
    } else if (body_[id].rank > 0) {
        const auto deeper = cx_.descend();
        const Setting<SiteId> place(g_.site, body_[id].site);
        shape = infer(id);
    }
    return shapes_[id] = std::move(shape);
}

Nodes BodySizes::common(NodeSpan nodes) {
    Nodes result;
    for (const NodeId node : nodes) {
        const Nodes& shape = of(node);
        if (shape.size() > result.size())
            result.insert(result.begin(), shape.size() - result.size(), g_.integer(1));
        auto own = result.end() - std::ssize(shape);
        for (const NodeId size : shape) {
            NodeId& known = *own++;
            if (g_.is(known, 1)) known = size;
            if (g_.is(size, 1) || size == known) continue;
            const NodeId was_one = g_.apply(Op::equal, {known, g_.integer(1)});
            const NodeId is_one = g_.apply(Op::equal, {size, g_.integer(1)});
            cx_.require(g_.either(g_.apply(Op::equal, {known, size}), g_.either(was_one, is_one)),
                        ErrorKind::shape, "the sizes {} and {} do not broadcast together",
                        {known, size});
            if (!g_.constant_of(known))
                known = g_.constant_of(size) ? size : g_.select(was_one, size, known);
        }
    }
    return result;
}

void BodySizes::require_broadcast(const Nodes& from, const Nodes& to) {
    auto target = to.end() - std::ssize(from);
    for (const NodeId size : from) {
        const NodeId wanted = *target++;
        if (size == wanted || g_.is(size, 1)) continue;
        cx_.require(g_.either(g_.apply(Op::equal, {size, wanted}),
                              g_.apply(Op::equal, {size, g_.integer(1)})),
                    ErrorKind::shape, "the size {} does not broadcast to {}", {size, wanted});
    }
}

Nodes BodySizes::of_concat(const ConcatParts& parts) {
    Nodes shape = of(parts.pieces[0]);
    for (const NodeId piece : parts.pieces.subspan(1)) {
        for (int axis = 0; axis < std::ssize(shape); ++axis) {
            const Nodes sizes{shape[axis], of(piece)[axis]};
            if (axis == parts.axis) {
                shape[axis] = g_.apply(Op::add, sizes);
            } else if (sizes[0] != sizes[1]) {
                cx_.require(g_.apply(Op::equal, sizes), ErrorKind::shape,
                            "arrays whose other sizes are {} and {} cannot be joined", sizes);
            }
        }
    }
    return shape;
}

Nodes BodySizes::infer(NodeId id) {
    const Node& node = body_[id];
    const auto plus = [&](NodeId a, NodeId b) { return g_.apply(Op::add, {a, b}); };
    Nodes shape;
    switch (node.kind) {
        case NodeKind::table:
            for (const std::int64_t size : TableParts(node).shape)
                shape.push_back(g_.integer(size));
            return shape;
        case NodeKind::broadcast:
            require_broadcast(of(source_of(node)), hosts(sizes_of(node)));
            [[fallthrough]];
        case NodeKind::iota:
        case NodeKind::reshape: return hosts(sizes_of(node));
        case NodeKind::rearrange:
            for (const std::int64_t axis : RearrangeParts(node).axes)
                shape.push_back(axis < 0 ? g_.integer(1) : of(source_of(node))[axis]);
            return shape;
        case NodeKind::slice: {
            const SliceParts slice(node);
            shape = of(slice.source);
            shape[slice.axis] = host(slice.range.count);
            return shape;
        }
        case NodeKind::concat: return of_concat(ConcatParts(node));
        case NodeKind::pad: {
            const PadParts pad(node);
            shape = of(pad.source);
            shape[pad.axis] = plus(shape[pad.axis], plus(host(pad.before), host(pad.after)));
            return shape;
        }
        case NodeKind::windows: {
            const WindowsParts windows(node);
            shape = of(windows.source);
            shape.push_back(host(windows.length));
            shape[windows.axis] =
                plus(g_.apply(Op::subtract, {shape[windows.axis], shape.back()}), g_.integer(1));
            return shape;
        }
        case NodeKind::fourier:
            shape = of(FourierParts(node).source);
            shape.back() = host(FourierParts(node).count);
            return shape;
        case NodeKind::gather: return common(GatherParts(node).positions);
        case NodeKind::update: {
            const UpdateParts update(node);
            for (const Range& range : update.ranges) shape.push_back(host(range.count));
            require_broadcast(of(update.value), shape);
            return of(update.base);
        }
        case NodeKind::reduce: {
            const FoldParts fold(node);
            shape = of(fold.arrays[0]);
            for (std::size_t i = fold.axes.size(); i-- > 0;)
                shape.erase(shape.begin() + fold.axes[i]);
            return shape;
        }
        case NodeKind::sort:
            shape = of(SortParts(node).keys);
            shape.back() = host(SortParts(node).count);
            return shape;
        case NodeKind::scatter: {
            const ScatterParts scatter(node);
            require_broadcast(of(scatter.values), common(scatter.guard_and_positions));
            return of(scatter.base);
        }
        case NodeKind::mark:
        case NodeKind::stop_gradient:
        case NodeKind::scan:
        case NodeKind::result: return of(node.operands[0]);
        case NodeKind::elementwise:
        case NodeKind::stretch:
        case NodeKind::position:
        case NodeKind::loop: return common(node.operands);
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::variable:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::group_reduce:
        case NodeKind::gradient: break;
    }
    unexpected(node);
}

}  // namespace gk::check
