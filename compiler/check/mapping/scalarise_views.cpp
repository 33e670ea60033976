// Index maps. Where an element comes from one of several places, each is asked at an index within
// its range, and a select picks one.
#include <algorithm>

#include "compiler/check/mapping/scalariser.hpp"

namespace gk::check {

using namespace ir;

NodeId Scalariser::clamped(NodeId coordinate, NodeId size) {
    if (g_.is(size, 1) || g_.is(coordinate, 0)) return g_.integer(0);
    const NodeId last = g_.apply(Op::subtract, {size, g_.integer(1)});
    return g_.apply(Op::maximum, {g_.apply(Op::minimum, {coordinate, last}), g_.integer(0)});
}

NodeId Scalariser::is_within(NodeId coordinate, NodeId size) {
    const NodeId has_begun = g_.apply(Op::greater_equal, {coordinate, g_.integer(0)});
    return g_.is(has_begun, 0) ? has_begun
                               : g_.both(has_begun, g_.apply(Op::less, {coordinate, size}));
}

Scalariser::Index Scalariser::unflattened(NodeId flat, const Nodes& sizes) {
    Index index(sizes.size());
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
        if (g_.is(sizes[axis], 1)) {
            index[axis] = g_.integer(0);
        } else if (axis == 0) {
            index[axis] = flat;
        } else {
            index[axis] = g_.apply(Op::modulo, {flat, sizes[axis]});
            flat = g_.apply(Op::floor_divide, {flat, sizes[axis]});
        }
    }
    return index;
}

NodeId Scalariser::reshape(NodeId id, const Index& index) {
    const NodeId source = source_of(body_[id]);
    NodeId flat = g_.integer(0);
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        if (!g_.is(flat, 0)) flat = g_.apply(Op::multiply, {flat, sizes_.of(id)[axis]});
        flat = g_.apply(Op::add, {flat, index[axis]});
    }
    const bool unpacks =
        body_.has(source) && body_[source].rank == 0 &&
        (body_[source].kind == NodeKind::variable || body_[source].kind == NodeKind::result);
    return unpacks ? carried(source, {}, flat)
                   : element(source, unflattened(flat, sizes_.of(source)));
}

NodeId Scalariser::concat(NodeSpan pieces, int axis, Index index) {
    if (pieces.size() == 1) {
        index[axis] = clamped(index[axis], sizes_.of(pieces[0])[axis]);
        return element(pieces[0], index);
    }
    // By halves, so that a long list is no deep chain.
    const NodeSpan early = pieces.first(pieces.size() / 2);
    NodeId middle = g_.integer(0);
    for (const NodeId piece : early) middle = g_.apply(Op::add, {middle, sizes_.of(piece)[axis]});
    Index late = index;
    late[axis] = g_.apply(Op::subtract, {index[axis], middle});
    return choose(
        g_.apply(Op::less, {index[axis], middle}), [&] { return concat(early, axis, index); },
        [&] { return concat(pieces.subspan(early.size()), axis, late); });
}

NodeId Scalariser::pad(const PadParts& parts, Index index) {
    const NodeId size = sizes_.of(parts.source)[parts.axis];
    const NodeId inside = g_.apply(Op::subtract, {index[parts.axis], sizes_.host(parts.before)});
    NodeId& place = index[parts.axis];
    if (parts.mode == PadMode::wrap) {
        place = g_.apply(Op::modulo, {inside, size});
    } else if (parts.mode == PadMode::reflect) {
        const NodeId last = g_.apply(Op::subtract, {size, g_.integer(1)});
        const NodeId period = g_.apply(Op::add, {last, last});
        const NodeId phase = g_.apply(Op::modulo, {inside, period});
        place = g_.apply(Op::minimum, {phase, g_.apply(Op::subtract, {period, phase})});
    } else {
        place = clamped(inside, size);
    }
    if (!parts.filler) return element(parts.source, index);
    return choose(
        is_within(inside, size), [&] { return element(parts.source, index); },
        [&, filler = *parts.filler] { return element(filler, {}); });
}

NodeId Scalariser::update(const UpdateParts& parts, const Index& index) {
    Index within;
    Nodes counts;
    NodeId is_replaced = g_.boolean(true);
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        const NodeId start = sizes_.host(parts.ranges[axis].start);
        const NodeId step = sizes_.host(parts.ranges[axis].step);
        const NodeId count = counts.emplace_back(sizes_.host(parts.ranges[axis].count));
        if (g_.is(start, 0) && g_.is(step, 1) && count == sizes_.of(parts.base)[axis]) {
            within.push_back(index[axis]);
            continue;
        }
        const NodeId distance = g_.apply(Op::subtract, {index[axis], start});
        const NodeId steps = g_.apply(Op::floor_divide, {distance, step});
        within.push_back(clamped(steps, count));
        NodeId is_hit = is_within(steps, count);
        if (!g_.is(step, 1)) {
            const NodeId rest = g_.apply(Op::modulo, {distance, step});
            is_hit = g_.both(is_hit, g_.apply(Op::equal, {rest, g_.integer(0)}));
        }
        if (g_.is(is_hit, 0)) return element(parts.base, index);
        is_replaced = g_.both(is_replaced, is_hit);
    }
    return choose(
        is_replaced, [&] { return broadcast_element(parts.value, within, counts); },
        [&] { return element(parts.base, index); });
}

NodeId Scalariser::gather(NodeId id, const Index& index) {
    const GatherParts parts(body_[id]);
    const Nodes& sizes = sizes_.of(id);
    if (body_.is_stand_in(id)) return read(copied(parts.source), index, sizes);
    Index places;
    for (const NodeId position : parts.positions)
        places.push_back(broadcast_element(position, index, sizes));
    const NodeId found = element(parts.source, places);
    // A position is checked where it is used, and an element of `ones(3)` would not use it.
    NodeId result = found;
    for (const NodeId place : places) {
        if (g_[place].kind != NodeKind::position ||
            std::ranges::count(g_[found].operands, place) > 0)
            continue;
        const NodeId never = g_.apply(Op::less, {place, g_.integer(0)});
        result = g_.select(never, g_.number(0, g_.dtype(found)), result);
    }
    return result;
}

}  // namespace gk::check
