#include "compiler/check/mapping/scalariser.hpp"

#include <numeric>

namespace gk::check {

using namespace ir;

namespace {

/// A body of so many nodes gives a result of up to so many elements one by one, so that they are
/// all worked out by one thread. Chosen: a shorter one costs little to repeat for each element.
constexpr NodeId long_body = 150;
constexpr std::int64_t few_elements = 64;

}  // namespace

Scalariser::Scalariser(Context& cx, const Body& body, int mapped_rank, bool is_in_fold)
    : cx_(cx),
      g_(cx.graph),
      body_(body),
      sizes_(cx, body),
      mapped_rank_(mapped_rank),
      is_in_fold_(is_in_fold) {
    // In order, so that errors come in order, and a long chain of scalars needs no recursion.
    for (NodeId id = body.begin(); id < body.end(); ++id) {
        if (!body.is_needed(id) || body.packed_in(id)) continue;
        if (has_effect(body[id].kind)) {
            add_effect(id);
        } else if (body[id].rank > 0) {
            sizes_.of(id);
        } else {
            element(id, {});
        }
    }
}

void Scalariser::add_effect(NodeId id) {
    const Node& node = body_[id];
    const Setting<SiteId> place(g_.site, node.site);
    if (node.kind == NodeKind::require) {
        if (!g_.is(sizes_.host(RequireParts(node).condition), 1)) sizes_.host(id);
    } else if (node.kind == NodeKind::print) {
        add_print(node);
    } else if (is_in_fold_ || body_.is_in_loop(id)) {
        cx_.fail(ErrorKind::context, "this checks its elements, which a fn's loop cannot do",
                 "call it before the loop");
    } else {
        g_.assertion(whole(source_of(node)), node.text);
    }
}

void Scalariser::add_print(const Node& node) {
    if (is_in_fold_) {
        cx_.fail(ErrorKind::context, "a fn that 'reduce' or 'scan' calls cannot print",
                 "call the fn by itself to see what it does");
    }
    Nodes elements;
    for (const NodeId operand : node.operands) elements.push_back(element(operand, {}));
    Nodes alike;
    for (const NodeId each : elements) alike.push_back(g_.stretch(each, elements));
    g_.print(alike[0], NodeSpan(alike).subspan(1), node.text);
}

NodeId Scalariser::whole(NodeId id) {
    Nodes sizes = sizes_.of(id);
    const int own_rank = static_cast<int>(sizes.size());
    if (own_rank == 0) return element(id, {});
    const int rank = own_rank + mapped_rank_;
    Index index;
    for (const NodeId size : sizes) {
        const int from_end = rank - static_cast<int>(index.size());
        index.push_back(g_.is(size, 1) ? g_.integer(0) : g_.along(g_.iota(size), 0, from_end));
        if (!g_.is(size, 1)) axes_[index.back()] = {from_end, size};
    }
    const std::optional<Scalar> count = g_.constant_of(g_.product(sizes));
    const bool is_by_elements = count && count->as_int() > 0 && count->as_int() <= few_elements &&
                                body_.has(id) && id - body_.begin() > long_body;
    const NodeId elements = is_by_elements ? one_of_all(id, index, {}) : element(id, index);
    const NodeId aligned = g_.expand(elements, rank - g_.rank(elements));
    for (int axis = own_rank; axis < rank; ++axis) sizes.push_back(g_.dim(aligned, axis));
    Attributes mapped_first(rank);
    for (int axis = 0; axis < rank; ++axis) mapped_first[axis] = (axis + own_rank) % rank;
    return g_.rearrange(g_.broadcast(aligned, sizes), mapped_first);
}

NodeId Scalariser::one_of_all(NodeId id, const Index& index, Index fixed) {
    const std::size_t axis = fixed.size();
    if (axis == index.size()) return element(id, fixed);
    fixed.push_back(g_.integer(0));
    NodeId chosen = one_of_all(id, index, fixed);
    for (std::int64_t i = 1; i < g_.constant_of(sizes_.of(id)[axis]).value().as_int(); ++i) {
        fixed.back() = g_.integer(i);
        chosen = g_.select(g_.apply(Op::less, {index[axis], fixed.back()}), chosen,
                           one_of_all(id, index, fixed));
    }
    return chosen;
}

NodeId Scalariser::element(NodeId id, const Index& index) {
    if (!body_.has(id)) return read(id, index, sizes_.of(id));
    if (body_[id].host) return sizes_.host(id);
    std::pair key(id, index);
    if (const auto known = elements_.find(key); known != elements_.end()) return known->second;
    const auto deeper = cx_.descend();
    const Setting<SiteId> place(g_.site, body_[id].site);
    const Setting<MathMode> math(g_.math, body_[id].math);
    const NodeId result = compute(id, index);
    return elements_[std::move(key)] = result;
}

NodeId Scalariser::broadcast_element(NodeId id, const Index& index, const Nodes& sizes) {
    const Nodes& own_sizes = sizes_.of(id);
    Index own(index.end() - std::ssize(own_sizes), index.end());
    for (std::size_t axis = 0; axis < own.size(); ++axis) {
        if (own_sizes[axis] != sizes[sizes.size() - own.size() + axis])
            own[axis] = clamped(own[axis], own_sizes[axis]);
    }
    return element(id, own);
}

NodeId Scalariser::choose(NodeId condition, const std::function<NodeId()>& yes,
                          const std::function<NodeId()>& no) {
    if (g_.constant_of(condition)) return g_.is(condition, 1) ? yes() : no();
    const NodeId a = yes();
    const NodeId b = no();
    return a == b ? a : g_.select(condition, a, b);
}

NodeId Scalariser::position(const Nodes& operands, bool counts_from_end) {
    const std::optional<Scalar> index = g_.constant_of(operands[0]);
    const std::optional<Scalar> size = g_.constant_of(operands[1]);
    if (index && size) {
        const std::int64_t given = index->as_int();
        const std::int64_t place = given < 0 && counts_from_end ? given + size->as_int() : given;
        if (place >= 0 && place < size->as_int()) return g_.integer(place);
    }
    return g_.position(operands[0], operands[1], operands[2], counts_from_end);
}

NodeId Scalariser::copied(NodeId id) {
    if (!body_.has(id)) return id;
    if (body_[id].host) return sizes_.host(id);
    const auto deeper = cx_.descend();
    Node node = body_[id];
    for (NodeId& operand : node.operands) operand = copied(operand);
    return g_.copy(std::move(node));
}

NodeId Scalariser::read(NodeId array, const Index& index, const Nodes& sizes) {
    if (index.empty()) return array;
    const int mapped = g_.rank(array) - static_cast<int>(index.size());

    // A view serves where each coordinate is a constant or a whole axis. Its gradient is no
    // scatter.
    Attributes axes(mapped);
    std::iota(axes.begin(), axes.end(), 0);
    std::vector<std::pair<int, NodeId>> fixed;
    std::int64_t flat = 0;
    bool is_view = true;
    for (std::size_t i = 0; i < index.size() && is_view; ++i) {
        const int axis = mapped + static_cast<int>(i);
        const std::optional<Scalar> place = g_.constant_of(index[i]);
        const std::optional<Scalar> size = g_.constant_of(sizes[i]);
        const auto laid = axes_.find(index[i]);
        if (place && size && place->as_int() < size->as_int()) {
            fixed.emplace_back(axis, index[i]);
            flat = flat * size->as_int() + place->as_int();
        } else if (laid != axes_.end() && laid->second.size == sizes[i]) {
            const auto from_end = static_cast<std::size_t>(laid->second.from_end);
            if (axes.size() < from_end) axes.insert(axes.begin(), from_end - axes.size(), -1);
            is_view = std::exchange(axes[axes.size() - from_end], axis) < 0;
        } else {
            is_view = false;
        }
    }
    if (!is_view) {
        Nodes positions;
        for (int axis = 0; axis < mapped; ++axis)
            positions.push_back(g_.along(g_.iota(g_.dim(array, axis)), axis, mapped));
        positions.insert(positions.end(), index.begin(), index.end());
        return g_.gather(array, positions);
    }
    if (axes.empty() && g_[array].kind == NodeKind::table) {
        const TableParts table(g_[array]);
        return g_.constant({table.dtype, static_cast<std::uint64_t>(table.bits[flat])});
    }
    for (const auto& [axis, place] : fixed)
        array = g_.slice(array, axis, place, g_.integer(1), g_.integer(1));
    return g_.rearrange(array, axes);
}

NodeId Scalariser::compute(NodeId id, const Index& index) {
    const Node& node = body_[id];
    const Nodes& sizes = sizes_.of(id);
    const auto operands = [&] {
        Nodes elements;
        for (const NodeId operand : node.operands)
            elements.push_back(broadcast_element(operand, index, sizes));
        return elements;
    };
    Index source = index;
    switch (node.kind) {
        case NodeKind::table: return read(copied(id), index, sizes);
        case NodeKind::iota: return index[0];
        case NodeKind::elementwise:
            if (node.op == Op::select) {
                const NodeId condition = broadcast_element(node.operands[0], index, sizes);
                if (g_.constant_of(condition))
                    return broadcast_element(node.operands[g_.is(condition, 1) ? 1 : 2], index,
                                             sizes);
            }
            return g_.apply(node.op, node.dtype, operands());
        case NodeKind::position: return position(operands(), PositionParts(node).counts_from_end);
        case NodeKind::stop_gradient: return g_.stop_gradient(element(source_of(node), index));
        case NodeKind::stretch:
        case NodeKind::broadcast: return broadcast_element(source_of(node), index, sizes);
        case NodeKind::rearrange: {
            const RearrangeParts parts(node);
            source.assign(sizes_.of(parts.source).size(), g_.integer(0));
            for (std::size_t axis = 0; axis < index.size(); ++axis) {
                if (parts.axes[axis] >= 0) source[parts.axes[axis]] = index[axis];
            }
            return element(parts.source, source);
        }
        case NodeKind::slice: {
            const SliceParts parts(node);
            const NodeId distance =
                g_.apply(Op::multiply, {index[parts.axis], sizes_.host(parts.range.step)});
            // An empty slice may start anywhere.
            const NodeId place = g_.apply(Op::add, {distance, sizes_.host(parts.range.start)});
            const bool has_elements =
                g_.constant_of(sizes[parts.axis]) && !g_.is(sizes[parts.axis], 0);
            source[parts.axis] =
                has_elements ? place : clamped(place, sizes_.of(parts.source)[parts.axis]);
            return element(parts.source, source);
        }
        case NodeKind::windows: {
            const WindowsParts parts(node);
            source.pop_back();
            source[parts.axis] = g_.apply(Op::add, {index[parts.axis], index.back()});
            return element(parts.source, source);
        }
        case NodeKind::reshape: return reshape(id, index);
        case NodeKind::concat: return concat(node.operands, ConcatParts(node).axis, index);
        case NodeKind::pad: return pad(PadParts(node), index);
        case NodeKind::update: return update(UpdateParts(node), index);
        case NodeKind::gather: return gather(id, index);
        case NodeKind::reduce:
        case NodeKind::scan: return fold(id, index);
        case NodeKind::scatter: return scatter(node, index);
        case NodeKind::sort: return sort(id, index);
        case NodeKind::fourier: return fourier(id, index);
        case NodeKind::variable:
        case NodeKind::result: return carried(id, index, g_.integer(0));
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::loop:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::mark:
        case NodeKind::group_reduce:
        case NodeKind::gradient: break;
    }
    unexpected(node);
}

}  // namespace gk::check
