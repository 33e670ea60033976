// Index maps. Where an element comes from one of several places, each is read at an index confined
// to its range, and a select picks one: no load needs a predicate.
#include "compiler/plan/fuse/lowering.hpp"

#include <algorithm>

namespace gk::plan {

using namespace ir;

ValueId Lowering::is_within(const Affine& coordinate, Size size) {
    return *builder.both(builder.apply(Op::bit_not, {builder.less(coordinate, 0)}),
                         builder.less(coordinate, size));
}

/// A product that is chosen is rounded, so that it is not fused into a sum only where the choice is
/// settled. Its bits would then depend on the schedule.
ValueId Lowering::by_place(ValueId condition, ValueId a, ValueId b) {
    const auto rounded = [&](ValueId id) {
        const Value own = builder[id];
        const bool may_be_fused = own.kind == ValueKind::apply && own.op == Op::multiply &&
                                  is_float(own.dtype) && !builder.constant_of(condition);
        return may_be_fused ? builder.apply(own.op, own.dtype, own.operands, MathMode::exact) : id;
    };
    const ValueId first = rounded(a);
    return builder.select(condition, first, rounded(b));
}

ValueId Lowering::rearrange(const RearrangeParts& parts, const Index& index) {
    Index arranged(graph_[parts.source].rank, builder.fixed(0));
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        if (parts.axes[axis] >= 0) arranged[parts.axes[axis]] = index[axis];
    }
    return value(parts.source, arranged);
}

ValueId Lowering::reshape(NodeId id, const Index& index) {
    const NodeId source = source_of(graph_[id]);
    note_magnitude(shapes_.elements(id));
    std::span<const Size> from = shapes_[source];
    std::span<const Size> to = shapes_[id];
    // Leading axes that stay as they are keep their strides in sight of the strategies.
    Index own;
    for (; std::min(from.size(), to.size()) > 1 && allows(from[0] == to[0]);
         from = from.subspan(1), to = to.subspan(1))
        own.push_back(index[own.size()]);
    const Affine rest = builder.flatten({index.begin() + std::ssize(own), index.end()}, to);
    std::ranges::move(builder.unflatten(rest, from), std::back_inserter(own));
    return value(source, own);
}

ValueId Lowering::slice(const SliceParts& parts, Index index) {
    note_magnitude(shapes_[parts.source][parts.axis]);
    Size step = shapes_.host(parts.range.step);
    if (!step.constant() && allows(abs(step) == 1)) step = tracer_.size(pin(step));
    index[parts.axis] = index[parts.axis] * step + shapes_.host(parts.range.start);
    return broadcast_value(parts.source, index);
}

ValueId Lowering::windows(const WindowsParts& parts, Index index) {
    note_magnitude(shapes_[parts.source][parts.axis]);
    index[parts.axis] += index.back();
    index.pop_back();
    return broadcast_value(parts.source, index);
}

ValueId Lowering::concat(const ConcatParts& parts, Index index) {
    const int axis = parts.axis;
    const Affine coordinate = index[axis];
    std::optional<ValueId> chosen;
    Size start = tracer_.size(0);
    Nodes pieces(parts.pieces.begin(), parts.pieces.end());
    std::erase_if(pieces, [&](NodeId piece) { return shapes_[piece][axis].is(0); });
    if (pieces.size() == 1) return value(pieces[0], index);
    // Two halves are read at the same place, so the work that they have in common is done once.
    const Size half = shapes_[pieces[0]][axis];
    const bool has_halves = pieces.size() == 2 && allows(shapes_[pieces[1]][axis] == half);
    for (const NodeId part : pieces) {
        const Size size = shapes_[part][axis];
        index[axis] = has_halves ? builder.confined(coordinate, half, Confinement::wrapped)
                                 : builder.confined(coordinate + -start, size, Confinement::any);
        const ValueId own = value(part, index);
        chosen = chosen ? by_place(builder.less(coordinate, start), *chosen, own) : own;
        start = start + size;
    }
    return *chosen;
}

/// How far the source is moved. A roll by a constant pads by that modulo the size, and the constant
/// itself tells which elements stay neighbours.
Size Lowering::shift_of(const PadParts& parts) const {
    const Node& before = graph_[parts.before];
    const Size size = shapes_[parts.source][parts.axis];
    if (parts.mode == PadMode::wrap && is_operation(before, Op::modulo) &&
        shapes_.host(parts.after).is(0)) {
        const Size shift = shapes_.host(before.operands[0]);
        if (shift.constant() && allows(shapes_.host(before.operands[1]) == size) &&
            allows(abs(shift) < size))
            return shift;
    }
    return shapes_.host(parts.before);
}

ValueId Lowering::pad(const PadParts& parts, Index index) {
    KernelBuilder& b = builder;
    const NodeId source = parts.source;
    const int axis = parts.axis;
    const PadMode mode = parts.mode;
    const Size size = shapes_[source][axis];
    const Size before = shapes_.host(parts.before);
    const Size widest = max(before, shapes_.host(parts.after));
    const Affine inside = index[axis] + -shift_of(parts);
    if (shapes_.is_empty(source)) return value(parts.filler.value(), {});
    if (allows(widest == 0)) return value(source, index);
    note_magnitude(size * 2 + widest * 2);

    if (size.is(1) || mode == PadMode::constant || mode == PadMode::edge) {
        index[axis] = b.confined(inside, size,
                                 mode == PadMode::edge ? Confinement::nearest : Confinement::any);
    } else if (allows(widest < size)) {
        // At most one turn, which needs no division.
        index[axis] = b.confined(
            inside, size, mode == PadMode::wrap ? Confinement::wrapped : Confinement::reflected);
    } else {
        const Size period = mode == PadMode::wrap ? size : max(size * 2 - 2, 1);
        const Affine phase = b.remainder(index[axis] + (-before) % period, period);
        index[axis] =
            b.affine(b.select(b.less(phase, size), b.value(phase), b.value(phase * -1 + period)));
    }
    const ValueId element = value(source, index);
    return mode == PadMode::constant
               ? by_place(is_within(inside, size), element, value(parts.filler.value(), {}))
               : element;
}

ValueId Lowering::update(const Node& node, const Index& index) {
    const UpdateParts parts(node);
    const NodeId base = parts.base;
    const Shape region = shapes_.region(node);
    if (std::ranges::any_of(region, [](Size count) { return count.is(0); }))
        return value(base, index);
    Index within;
    std::optional<ValueId> replaced;
    for (std::size_t axis = 0; axis < region.size(); ++axis) {
        const Size start = shapes_.host(parts.ranges[axis].start);
        const Size step =
            region[axis].is(1) ? tracer_.size(1) : shapes_.host(parts.ranges[axis].step);
        if (start.is(0) && step.is(1) && allows(region[axis] == shapes_[base][axis])) {
            within.push_back(index[axis]);
            continue;
        }
        const Size stride = abs(step);
        const Size reach = (region[axis] - 1) * stride + 1;
        const Affine distance = (index[axis] + -start) * (holds(step > 0) ? 1 : -1);
        const Affine nearest = builder.confined(distance, reach, Confinement::any);
        within.push_back(builder.quotient(nearest, stride));
        replaced = builder.both(replaced, is_within(distance, reach));
        if (!stride.is(1))
            replaced = builder.both(replaced, builder.less(builder.remainder(nearest, stride), 1));
    }
    const ValueId replacement = broadcast_value(parts.value, within);
    return replaced ? by_place(*replaced, replacement, value(base, index)) : replacement;
}

ValueId Lowering::gather(const Node& node, const Index& index) {
    const auto [source, places] = GatherParts(node);
    for (const Size size : shapes_[source]) note_magnitude(size);
    Values checks;
    const Index coordinates = positions(places, index, checks);
    return checked(shapes_.is_empty(source) ? builder.number(0, node.dtype)
                                            : broadcast_value(source, coordinates),
                   checks);
}

}  // namespace gk::plan
