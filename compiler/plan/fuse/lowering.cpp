#include "compiler/plan/fuse/lowering.hpp"

#include "compiler/plan/fuse/unrolled_loops.hpp"
#include "support/setting.hpp"

namespace gk::plan {

using namespace ir;

Lowering::Lowering(const Fusion& fusion, NodeId root, const Shape& domain, DType index_type)
    : builder(fusion.tracer, index_type),
      fusion_(fusion),
      graph_(fusion.graph),
      shapes_(fusion.shapes),
      tracer_(fusion.tracer),
      root_(root) {
    const auto turned = fusion.refusals.forwards.find(root);
    for (const Size extent : domain) {
        Affine& coordinate = point.emplace_back(builder.fixed(0));
        if (extent.is(1)) continue;
        const Axis& axis = builder.kernel.parallel.emplace_back(builder.new_axis(extent));
        coordinate = builder.coordinate(axis);
        if (turned != fusion.refusals.forwards.end() && turned->second == axis.id)
            coordinate = coordinate * -1 + (extent - 1);
    }
    note_magnitude(product(tracer_, domain));
}

void Lowering::join_axes(const SplitDomain& domain) {
    const Index split = std::exchange(point, {});
    auto next = split.begin();
    for (const Shape& factors : domain.factors) {
        point.push_back(builder.flatten({next, next + std::ssize(factors)}, factors));
        next += std::ssize(factors);
    }
    has_split_axes_ = split.size() > point.size();
}

void Lowering::note_magnitude(Size magnitude) {
    if (builder.kernel.index_type == DType::i32 &&
        !holds(magnitude < fusion_.limits.narrow_index_limit))
        needs_wide_index = true;
}

void Lowering::add_sink(Sink sink) {
    if (!builder.kernel.inner.empty() && !inner_is_in_domain_) sink.when = Sink::When::per_row;
    builder.kernel.sinks.push_back(std::move(sink));
}

Affine Lowering::offset(NodeId id, const Index& index) {
    return offset(fusion_.storage.place(id), index);
}

Affine Lowering::offset(const Placement& placement, const Index& index) {
    note_magnitude(placement.span);
    Affine sum = builder.fixed(0);
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        sum += index[axis] * placement.strides[axis];
    return sum;
}

ValueId Lowering::load(NodeId id, const Index& index) {
    if (const std::optional<ValueId> given = read_input ? read_input(id, index) : std::nullopt)
        return *given;
    const BufferId buffer = fusion_.storage.place(id).buffer;
    return builder.cast(builder.load(buffer, fusion_.cuts.stored_type(id), offset(id, index)),
                        graph_[id].dtype);
}

ValueId Lowering::value(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    if (node.kind == NodeKind::constant) return builder.constant(tracer_.peek(shapes_.host(id)));
    if (node.host) return builder.argument(shapes_.host(id), node.dtype);
    if (node.kind == NodeKind::input || node.kind == NodeKind::table ||
        (id != root_ && fusion_.cuts.is_cut(id))) {
        return load(id, index);
    }
    std::pair<NodeId, Values> key{id, {}};
    for (const Affine& coordinate : index) key.second.push_back(builder.value(coordinate));
    if (const auto known = memo_.find(key); known != memo_.end()) return known->second;
    sites.insert(node.site);
    const Setting at(builder.site, node.site);
    const ValueId result = compute(id, index);
    return memo_[std::move(key)] = result;
}

ValueId Lowering::broadcast_value(NodeId id, const Index& index) {
    const Shape& shape = shapes_[id];
    Index own(index.end() - std::ssize(shape), index.end());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is(1)) own[axis] = builder.fixed(0);
    }
    return value(id, own);
}

ValueId Lowering::part(NodeId id, const Index& index, int which) {
    const Node& node = graph_[id];
    if (!is_complex(node.dtype)) return value(id, index);
    if (node.kind == NodeKind::elementwise && (id == root_ || !fusion_.cuts.is_cut(id)))
        return broadcast_value(node.operands[which], index);
    return builder.load(fusion_.storage.place(id).buffer, part_type(node.dtype),
                        offset(id, index) + which);
}

Values Lowering::broadcast_values(std::span<const NodeId> nodes, const Index& index) {
    Values values;
    for (const NodeId node : nodes) values.push_back(broadcast_value(node, index));
    return values;
}

Index Lowering::positions(std::span<const NodeId> nodes, const Index& index, Values& checks) {
    Index coordinates;
    for (const ValueId position : broadcast_values(nodes, index)) {
        const ValueId bare = builder.cast_index(position).value_or(position);
        if (builder[bare].kind == ValueKind::position) checks.push_back(bare);
        coordinates.push_back(builder.affine(position));
    }
    return coordinates;
}

ValueId Lowering::checked(ValueId x, const Values& checks) {
    if (checks.empty()) return x;
    Values operands{x};
    operands.insert(operands.end(), checks.begin(), checks.end());
    return builder.add({ValueKind::after, builder.dtype(x), std::move(operands)});
}

/// Four positions share a Philox call, and two a radius. Where the position is an index, a schedule
/// that gives a thread four neighbours finds them computing the same values.
ValueId Lowering::random(Op op, ValueId seed, ValueId position) {
    KernelBuilder& b = builder;
    const auto u64 = [&](std::uint64_t number) { return b.constant({DType::u64, number}); };
    ValueId counter = b.apply(Op::shift_right, {position, u64(2)});
    ValueId word = b.cast(position, DType::u32);
    if (const std::optional<ValueId> index = b.cast_index(position)) {
        counter = b.cast(b.value(b.quotient(b.affine(*index), tracer_.size(4))), DType::u64);
        word = b.cast(b.value(b.remainder(b.affine(*index), tracer_.size(4))), DType::u32);
    }
    const auto has_bit = [&](std::uint64_t bit) {
        return b.cast(b.apply(Op::bit_and, {word, b.constant({DType::u32, bit})}), DType::boolean);
    };
    const ValueId pair = b.select(has_bit(2), b.apply(Op::philox_high, {seed, counter}),
                                  b.apply(Op::philox_low, {seed, counter}));
    if (op == Op::bits_at)
        return b.cast(b.select(has_bit(1), b.apply(Op::shift_right, {pair, u64(32)}), pair),
                      DType::u32);
    const auto factor = [&](Op part) { return b.apply(part, DType::f32, {pair}); };
    const ValueId direction = b.select(has_bit(1), factor(Op::normal_sin), factor(Op::normal_cos));
    // Unfused, so that a deviate is the same whether or not it is stored.
    return b.apply(Op::multiply, DType::f32, {factor(Op::normal_radius), direction},
                   MathMode::exact);
}

ValueId Lowering::elementwise(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    if (node.op == Op::real || node.op == Op::imag)
        return part(node.operands[0], index, node.op == Op::real ? 0 : 1);
    if (node.op == Op::select && graph_[node.operands[0]].host) {
        if (const std::optional<std::int64_t> known = shapes_.host(node.operands[0]).constant())
            return broadcast_value(node.operands[*known != 0 ? 1 : 2], index);
    }
    const Values operands = broadcast_values(node.operands, index);
    if (node.op == Op::bits_at || node.op == Op::normal_at)
        return random(node.op, operands[0], operands[1]);
    // The CPU's compiler fuses nothing of itself.
    const bool is_unfused =
        fusion_.limits.kind == DeviceLimits::Kind::cuda && fusion_.ties.is_unfused(id);
    return builder.apply(node.op, node.dtype, operands, is_unfused ? MathMode::exact : node.math);
}

/// Whether the index needs no check, since its type or a clip keeps it in range.
bool Lowering::is_clipped(const PositionParts& parts) const {
    bool has_floor = false;
    bool has_ceiling = false;
    NodeId id = parts.index;
    if (is_operation(graph_[id], Op::cast) && is_integer(graph_[graph_[id].operands[0]].dtype))
        id = graph_[id].operands[0];
    if (const DType type = graph_[id].dtype;
        is_unsigned(type) && size_of(type) <= 2 && graph_[parts.size].host &&
        allows(shapes_.host(parts.size) > Scalar::highest(type).as_int()))
        return true;
    for (; is_operation(graph_[id], Op::minimum) || is_operation(graph_[id], Op::maximum);
         id = graph_[id].operands[0]) {
        const NodeId bound = graph_[id].operands[1];
        if (!graph_[bound].host || !graph_[parts.size].host) break;
        const Size own = tracer_.apply(Op::cast, DType::i64, std::array{shapes_.host(bound)});
        if (!allows(own >= 0) || !allows(own < shapes_.host(parts.size))) break;
        (graph_[id].op == Op::minimum ? has_ceiling : has_floor) = true;
    }
    return has_ceiling && (has_floor || is_unsigned(graph_[id].dtype));
}

ValueId Lowering::position(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    const PositionParts parts(node);
    if (is_clipped(parts)) {
        const Size size = shapes_.host(parts.size);
        note_magnitude(size);
        const Affine place = builder.affine(broadcast_value(parts.index, index));
        return builder.cast(builder.value(builder.confined(place, size, Confinement::any)),
                            DType::i64);
    }
    const std::uint64_t site = fusion_.storage.fault_site(id);
    return builder.cast(builder.add({ValueKind::position, builder.kernel.index_type,
                                     broadcast_values(node.operands, index),
                                     2 * site + (parts.counts_from_end ? 1 : 0)}),
                        DType::i64);
}

/// Each count of passes is another compile, which small work does not repay.
ValueId Lowering::loop_result(ValueId loop, std::size_t part, DType type) {
    const auto [unrolled, is_new] = unrolled_loops_.try_emplace(loop);
    if (is_new && !fusion_.target.is_small(builder.kernel))
        unrolled->second = unrolled_results(builder, loop);
    if (const std::optional<Values>& results = unrolled->second) return (*results)[part];
    return builder.add({ValueKind::result, type, {loop}, part});
}

ValueId Lowering::compute(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    switch (node.kind) {
        case NodeKind::elementwise: return elementwise(id, index);
        case NodeKind::iota:
            note_magnitude(shapes_[id][0]);
            return builder.cast(builder.value(index[0]), DType::i64);
        case NodeKind::position: return position(id, index);
        case NodeKind::variable:
            return builder.variable(node.dtype, std::uint64_t{id + 1} << fold_part_bits);
        case NodeKind::loop: {
            if (is_stoppable(node) && fusion_.limits.kind == DeviceLimits::Kind::cuda)
                fusion_.storage.fault_site(id);
            return builder.add({ValueKind::loop, DType::boolean,
                                broadcast_values(node.operands, index),
                                is_stoppable(node) ? 1U : 0U});
        }
        case NodeKind::result: {
            const auto [whole, part] = ResultParts(node);
            if (graph_[whole].kind != NodeKind::loop) return folded(id, whole, part, index);
            return loop_result(value(whole, index), part, node.dtype);
        }
        case NodeKind::reduce:
        case NodeKind::group_reduce:
        case NodeKind::scan: return folded(id, id, 0, index);
        case NodeKind::sort: return sorted(id, index);
        case NodeKind::concat: return concat(ConcatParts(node), index);
        case NodeKind::pad: return pad(PadParts(node), index);
        case NodeKind::update: return update(node, index);
        case NodeKind::gather: return gather(node, index);
        case NodeKind::rearrange: return rearrange(RearrangeParts(node), index);
        case NodeKind::reshape: return reshape(id, index);
        case NodeKind::slice: return slice(SliceParts(node), index);
        case NodeKind::windows: return windows(WindowsParts(node), index);
        case NodeKind::stretch:
        case NodeKind::broadcast:
        case NodeKind::mark:
        case NodeKind::stop_gradient: return broadcast_value(source_of(node), index);
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::table:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::scatter:
        case NodeKind::fourier:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::gradient: break;
    }
    unexpected(node);
}

}  // namespace gk::plan
