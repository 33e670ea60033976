// Reductions, scans and scatters. A short sum is spelled out. The others stay folds of the graph,
// except in a loop, where no fold may stand: there each becomes a loop of its own.
#include "compiler/check/mapping/scalariser.hpp"

namespace gk::check {

using namespace ir;

namespace {

/// Added one by one, this many f32 keep the bound of `sum`: 15 * 2^-24 < 2e-7 * (1 + log2(16)).
constexpr std::int64_t max_spelled_terms = 16;

bool is_spelled_out(const GraphBuilder& g, NodeId count) {
    const std::optional<Scalar> known = g.constant_of(count);
    return known && known->as_int() <= max_spelled_terms;
}

DType widest_like(DType type) {
    return is_complex(type) ? DType::c128 : is_float(type) ? DType::f64 : type;
}

}  // namespace

NodeId Scalariser::repeat(NodeId count, NodeId initial, const Step& step) {
    if (is_spelled_out(g_, count)) {
        for (std::int64_t i = 0; !g_.is(count, static_cast<double>(i)); ++i)
            initial = step(initial, g_.integer(i));
        return initial;
    }
    const NodeId zero = g_.integer(0);
    const NodeId goes_on = g_.variable(DType::boolean);
    const NodeId counter = g_.variable(DType::i64);
    const NodeId so_far = g_.variable(g_.dtype(initial));
    const NodeId counted = g_.apply(Op::add, {counter, g_.integer(1)});
    const Nodes first{g_.apply(Op::less, {zero, count}), zero, initial};
    const Nodes next{g_.apply(Op::less, {counted, count}), counted, step(so_far, counter)};
    return g_.result(g_.loop(first, Nodes{goes_on, counter, so_far}, next, goes_on, false), 2,
                     g_.dtype(initial));
}

NodeId Scalariser::combined(Combiner combiner, DType type, NodeId count,
                            const std::function<NodeId(NodeId)>& term) {
    if (combiner == Combiner::deviation) {
        const auto precise = [&](NodeId i) { return g_.cast(term(i), DType::f64); };
        const NodeId mean = g_.apply(
            Op::divide,
            {combined(Combiner::sum, DType::f64, count, precise), g_.cast(count, DType::f64)});
        const auto square = [&](NodeId i) {
            const NodeId distance = g_.apply(Op::subtract, {precise(i), mean});
            return g_.apply(Op::multiply, {distance, distance});
        };
        return g_.cast(combined(Combiner::sum, DType::f64, count, square), type);
    }
    if (gives_position(combiner)) {
        const NodeId best =
            combined(combiner == Combiner::argmin ? Combiner::minimum : Combiner::maximum, type,
                     count, term);
        return combined(Combiner::minimum, DType::i64, count, [&](NodeId i) {
            NodeId is_best = g_.apply(Op::equal, {term(i), best});
            if (is_float(type)) is_best = g_.either(is_best, g_.apply(Op::isnan, {term(i)}));
            return g_.select(is_best, i, count);
        });
    }
    const bool needs_room =
        combiner == Combiner::product || (combiner == Combiner::sum && !is_spelled_out(g_, count));
    const DType working = needs_room ? widest_like(type) : type;
    const NodeId identity = g_.identity(combiner, working);
    const NodeId total = repeat(count, identity, [&](NodeId so_far, NodeId i) {
        const NodeId own = g_.cast(term(i), working);
        return so_far == identity ? own : g_.apply(operation_of(combiner), {so_far, own});
    });
    return g_.cast(total, type);
}

NodeId Scalariser::fold(NodeId id, const Index& index) {
    const Node& node = body_[id];
    const FoldParts parts(node);
    Nodes folded_sizes;
    for (const std::int64_t axis : parts.axes)
        folded_sizes.push_back(sizes_.of(parts.arrays[0])[axis]);
    // The graph's own folds keep a product in range, and share a gradient equally among ties.
    const bool is_simple =
        node.kind == NodeKind::reduce && (parts.combiner == Combiner::sum || !is_float(node.dtype));
    const bool is_short = is_simple && is_spelled_out(g_, g_.product(folded_sizes));
    if (is_short || is_in_fold_ || body_.is_in_loop(id) || parts.axes.empty())
        return fold_by_steps(id, index);

    Attributes axes;
    for (const std::int64_t axis : parts.axes) axes.push_back(axis + mapped_rank_);
    Nodes arrays;
    for (const NodeId array : parts.arrays) arrays.push_back(whole(array));
    const auto axis = static_cast<int>(axes[0]);
    const NodeId folded =
        node.kind == NodeKind::reduce ? g_.reduce(arrays[0], parts.combiner, axes)
        : parts.combiner == Combiner::recurrence
            ? g_.recurrence(g_.stretch(arrays[0], arrays), g_.stretch(arrays[1], arrays), axis)
            : g_.scan(arrays[0], parts.combiner, axis);
    return read(folded, index, sizes_.of(id));
}

NodeId Scalariser::fold_by_steps(NodeId id, const Index& index) {
    const Node& node = body_[id];
    const FoldParts parts(node);
    const bool is_scan = node.kind == NodeKind::scan;
    Nodes sizes;
    for (const std::int64_t axis : parts.axes) sizes.push_back(sizes_.of(parts.arrays[0])[axis]);
    const NodeId count =
        is_scan ? g_.apply(Op::add, {index[parts.axes[0]], g_.integer(1)}) : g_.product(sizes);
    const auto term = [&](NodeId array, NodeId counter) {
        Index place = index;
        if (is_scan) place.erase(place.begin() + parts.axes[0]);
        const Index along = unflattened(counter, sizes);
        for (std::size_t i = 0; i < along.size(); ++i)
            place.insert(place.begin() + parts.axes[i], along[i]);
        return element(array, place);
    };
    if (parts.combiner != Combiner::recurrence) {
        const NodeId array = parts.arrays[0];
        return combined(parts.combiner, body_.has(array) ? body_[array].dtype : g_.dtype(array),
                        count, [&](NodeId i) { return term(array, i); });
    }
    const DType working = widest_like(node.dtype);
    const NodeId last = repeat(count, g_.number(0, working), [&](NodeId so_far, NodeId i) {
        const NodeId factor = g_.cast(term(parts.arrays[0], i), working);
        const NodeId addend = g_.cast(term(parts.arrays[1], i), working);
        return choose(
            g_.apply(Op::equal, {i, g_.integer(0)}), [&] { return addend; },
            [&] { return g_.apply(Op::add, {g_.apply(Op::multiply, {factor, so_far}), addend}); });
    });
    return g_.cast(last, node.dtype);
}

NodeId Scalariser::fourier(NodeId id, const Index& index) {
    if (is_in_fold_ || body_.is_in_loop(id)) {
        cx_.fail(ErrorKind::context, "a fn's loop cannot take a Fourier transform",
                 "make the definition a kernel");
    }
    const FourierParts parts(body_[id]);
    const NodeId rows = whole(parts.source);
    return read(g_.fourier(rows, parts.kind, sizes_.host(parts.length)), index, sizes_.of(id));
}

NodeId Scalariser::scatter(const Node& node, const Index& index) {
    const ScatterParts parts(node);
    const Nodes sizes = sizes_.common(parts.guard_and_positions);
    return repeat(g_.product(sizes), element(parts.base, index), [&](NodeId so_far, NodeId i) {
        const Index source = unflattened(i, sizes);
        NodeId lands_here = broadcast_element(parts.guard, source, sizes);
        for (std::size_t axis = 0; axis < index.size(); ++axis) {
            const NodeId place = broadcast_element(parts.positions[axis], source, sizes);
            lands_here = g_.both(lands_here, g_.apply(Op::equal, {place, index[axis]}));
        }
        const NodeId value = broadcast_element(parts.values, source, sizes);
        return g_.select(lands_here,
                         parts.combiner == Combiner::replace
                             ? value
                             : g_.apply(operation_of(parts.combiner), {so_far, value}),
                         so_far);
    });
}

}  // namespace gk::check
