// The adjoints of reductions, scans, scatters and sorts.
#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// Each element's predecessor along the axis, and `first` for the first.
NodeId previous(GraphBuilder& g, NodeId x, int axis, double first) {
    const NodeId longer =
        g.pad(x, axis, g.integer(1), g.integer(0), PadMode::constant, g.number(first, g.dtype(x)));
    return g.slice(longer, axis, g.integer(0), g.integer(1), g.dim(x, axis));
}

/// y[i] = a[i + 1] * y[i + 1] + b[i]
NodeId backward_recurrence(GraphBuilder& g, NodeId a, NodeId b, int axis) {
    return g.flip(g.recurrence(previous(g, g.flip(a, axis), axis, 0), g.flip(b, axis), axis), axis);
}

/// The same of an adjoint. Past the last element that was chosen, no NaN among the factors counts.
Adjoint backward_recurrence(GraphBuilder& g, NodeId a, Adjoint own, int axis) {
    if (own.is_masked) {
        const NodeId is_chosen = g.apply(Op::not_equal, {own.node, g.number(0, g.dtype(own.node))});
        const NodeId is_needed =
            g.flip(g.scan(g.flip(is_chosen, axis), Combiner::maximum, axis), axis);
        a = g.select(g.either(is_needed, g.apply(Op::isfinite, {a})), a, g.number(0, g.dtype(a)));
    }
    return {backward_recurrence(g, a, own.node, axis), own.is_masked};
}

/// The product of all the other elements, with no division, so that zeros do no harm.
NodeId product_of_others(Adjoints& all, NodeId x, std::span<const std::int64_t> axes) {
    GraphBuilder& g = all.g;
    NodeId others = g.number(1, g.dtype(x));
    for (const std::int64_t& each : axes) {
        const int axis = static_cast<int>(each);
        const auto before = [&](NodeId row) {
            return previous(g, g.scan(row, Combiner::product, axis), axis, 1);
        };
        others = g.apply(
            Op::multiply,
            {others, g.apply(Op::multiply, {before(x), g.flip(before(g.flip(x, axis)), axis)})});
        x = g.expand(g.reduce(x, Combiner::product, {axis}), 1, axis);
    }
    return others;
}

NodeId attains(GraphBuilder& g, NodeId x, NodeId extreme) {
    return g.either(g.apply(Op::equal, {x, extreme}), g.apply(Op::isnan, {x}));
}

Adjoint of_reduction(Adjoints& all, NodeId id, const FoldParts& parts, Adjoint own) {
    GraphBuilder& g = all.g;
    const NodeId x = parts.arrays[0];
    const auto kept_sum = [&](NodeId terms) {
        return all.with_axes(g.reduce(terms, Combiner::sum, {parts.axes.begin(), parts.axes.end()}),
                             parts.axes);
    };
    own.node = all.with_axes(own.node, parts.axes);
    switch (parts.combiner) {
        case Combiner::sum: return {g.broadcast(own.node, g.shape(x)), own.is_masked};
        case Combiner::product: return all.scaled(own, product_of_others(all, x, parts.axes));
        case Combiner::deviation: {
            // Measured from the first element, the mean keeps its digits on offset data.
            Nodes sizes;
            NodeId first = x;
            for (const std::int64_t axis : parts.axes) {
                sizes.push_back(g.dim(x, static_cast<int>(axis)));
                first = g.slice(first, static_cast<int>(axis), g.integer(0), g.integer(1),
                                g.apply(Op::minimum, {sizes.back(), g.integer(1)}));
            }
            const NodeId shifted = g.apply(Op::subtract, {x, g.stop_gradient(first)});
            const NodeId count = g.cast(g.product(sizes), g.dtype(x));
            const NodeId centred =
                g.apply(Op::subtract, {shifted, g.apply(Op::divide, {kept_sum(shifted), count})});
            return all.scaled(own, g.apply(Op::add, {centred, centred}));
        }
        case Combiner::minimum:
        case Combiner::maximum: {
            const NodeId ties = attains(g, x, all.with_axes(id, parts.axes));
            return all.where(ties,
                             g.apply(Op::divide, {own.node, kept_sum(g.cast(ties, g.dtype(x)))}));
        }
        case Combiner::argmin:
        case Combiner::argmax:
        case Combiner::replace:
        case Combiner::custom:
        case Combiner::recurrence: break;
    }
    unexpected(g[id]);
}

Adjoint of_scan(Adjoints& all, NodeId running, NodeId x, Combiner combiner, int axis, Adjoint own) {
    GraphBuilder& g = all.g;
    if (combiner == Combiner::sum)
        return {g.flip(g.scan(g.flip(own.node, axis), Combiner::sum, axis), axis), own.is_masked};
    if (combiner == Combiner::product)
        return all.scaled(backward_recurrence(g, x, own, axis), previous(g, running, axis, 1));
    // While the extreme stays, the elements that attain it share each adjoint.
    const NodeId stays =
        g.cast(g.apply(Op::equal, {running, previous(g, running, axis, 0)}), g.dtype(x));
    const NodeId ties = attains(g, x, running);
    const NodeId shares =
        g.apply(Op::divide, {own.node, g.recurrence(stays, g.cast(ties, g.dtype(x)), axis)});
    return all.where(ties, backward_recurrence(g, stays, shares, axis));
}

}  // namespace

void pass_fold(Adjoints& all, NodeId id, Adjoint own) {
    const Node node = all.g[id];
    const FoldParts parts(node);
    const NodeId x = parts.arrays[0];
    if (parts.combiner == Combiner::recurrence) {
        const int axis = static_cast<int>(parts.axes[0]);
        const Adjoint by_b = backward_recurrence(all.g, x, own, axis);
        all.give(parts.arrays[1], by_b);
        all.give(x, all.scaled(by_b, previous(all.g, id, axis, 0)));
        return;
    }
    all.give(x, node.kind == NodeKind::reduce
                    ? of_reduction(all, id, parts, own)
                    : of_scan(all, id, x, parts.combiner, static_cast<int>(parts.axes[0]), own));
}

void pass_sort(Adjoints& all, NodeId id, Adjoint own) {
    GraphBuilder& g = all.g;
    const SortParts parts(g[id]);
    const int rank = g.rank(id);
    Nodes places;
    for (int axis = 0; axis + 1 < rank; ++axis)
        places.push_back(g.along(g.iota(g.dim(id, axis)), axis, rank));
    places.push_back(g.sort(parts.keys, {parts.is_descending, parts.count, parts.ranks}).positions);
    // Only ranks can name an element twice.
    const Combiner combiner = parts.ranks ? Combiner::sum : Combiner::replace;
    all.give(parts.keys,
             {g.scatter(all.zeros(parts.keys), combiner, own.node, g.boolean(true), places), true});
}

void pass_scatter(Adjoints& all, NodeId id, Adjoint own) {
    GraphBuilder& g = all.g;
    const Node node = g[id];
    const ScatterParts scatter(node);
    const Combiner combiner = scatter.combiner;
    const NodeId base = scatter.base;
    const NodeId values = scatter.values;
    const NodeSpan places = scatter.positions;
    NodeId counts = scatter.guard;
    Adjoint by_base = own;
    if (combiner == Combiner::replace) {
        by_base = {g.scatter(own.node, combiner, all.zero(id), counts, places), true};
    } else if (combiner != Combiner::sum) {
        counts = g.both(counts, attains(g, values, g.gather(id, places)));
        const NodeId stays = attains(g, base, id);
        const NodeId ties = g.scatter(g.cast(stays, DType::i32), Combiner::sum,
                                      g.number(1, DType::i32), counts, places);
        own.node = g.apply(Op::divide, {own.node, g.cast(ties, node.dtype)});
        by_base = all.where(stays, own.node);
    }
    all.give(base, by_base);
    all.give_summed(values, all.where(counts, g.gather(own.node, places)));
}

}  // namespace gk::passes
