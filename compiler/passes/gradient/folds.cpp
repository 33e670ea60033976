// The adjoints of reductions, scans, scatters and sorts.
#include "compiler/ir/groups.hpp"
#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// Scans along one axis, which all start afresh at the same places.
struct Scans {
    GraphBuilder& g;
    int axis;
    std::optional<NodeId> restarts;

    [[nodiscard]] NodeId of(NodeId x, Combiner combiner) const {
        return g.scan(x, combiner, axis, restarts);
    }

    /// Each element's predecessor, and `first` for one that has none.
    [[nodiscard]] NodeId previous(NodeId x, double first) const {
        const NodeId filler = g.number(first, g.dtype(x));
        const NodeId longer = g.pad(x, axis, g.integer(1), g.integer(0), PadMode::constant, filler);
        const NodeId shifted = g.slice(longer, axis, g.integer(0), g.integer(1), g.dim(x, axis));
        return restarts ? g.select(*restarts, filler, shifted) : shifted;
    }

    /// Those of the flipped arrays.
    [[nodiscard]] Scans flipped() const {
        const Scans plain{g, axis};
        return restarts ? Scans{g, axis, plain.previous(g.flip(*restarts, axis), 1)} : plain;
    }

    [[nodiscard]] NodeId backward(NodeId x, Combiner combiner) const {
        return g.flip(flipped().of(g.flip(x, axis), combiner), axis);
    }

    /// y[i] = a[i + 1] * y[i + 1] + b[i]
    [[nodiscard]] NodeId backward_recurrence(NodeId a, NodeId b) const {
        const Scans back = flipped();
        const NodeId factors = back.previous(g.flip(a, axis), 0);
        return g.flip(g.recurrence(factors, g.flip(b, axis), axis, back.restarts), axis);
    }

    /// The same of an adjoint. Past the last element that was chosen, no NaN among the factors
    /// counts.
    [[nodiscard]] Adjoint backward_recurrence(NodeId a, Adjoint own) const {
        if (own.is_masked) {
            const NodeId is_chosen =
                g.apply(Op::not_equal, {own.node, g.number(0, g.dtype(own.node))});
            const NodeId is_needed = backward(is_chosen, Combiner::maximum);
            a = g.select(g.either(is_needed, g.apply(Op::isfinite, {a})), a,
                         g.number(0, g.dtype(a)));
        }
        return {backward_recurrence(g.conjugate(a), own.node), own.is_masked};
    }

    /// The product of all the other elements, with no division, so that zeros do no harm.
    [[nodiscard]] NodeId product_of_others(NodeId x) const {
        const Scans back = flipped();
        const NodeId before = previous(of(x, Combiner::product), 1);
        const NodeId after = back.previous(back.of(g.flip(x, axis), Combiner::product), 1);
        return g.apply(Op::multiply, {before, g.flip(after, axis)});
    }
};

/// The factors before an element and those after it may each leave the range of an `f32`.
NodeId with_more_range(GraphBuilder& g, NodeId x) {
    return g.dtype(x) == DType::f32 ? g.cast(x, DType::f64) : x;
}

NodeId product_of_others(Adjoints& all, NodeId x, std::span<const std::int64_t> axes) {
    GraphBuilder& g = all.g;
    const DType type = g.dtype(x);
    x = with_more_range(g, x);
    NodeId others = g.number(1, g.dtype(x));
    for (const std::int64_t& each : axes) {
        const int axis = static_cast<int>(each);
        others = g.apply(Op::multiply, {others, Scans{g, axis}.product_of_others(x)});
        x = g.expand(g.reduce(x, Combiner::product, {axis}), 1, axis);
    }
    return g.cast(others, type);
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

Adjoint of_groups(Adjoints& all, NodeId id, const FoldParts& parts, Adjoint own) {
    GraphBuilder& g = all.g;
    const NodeId x = parts.arrays[0];
    const NodeId numbers = offsets_reached(g, *parts.offsets, g.dim(x, 0));
    const auto spread = [&](NodeId of_groups) { return at_rows(g, of_groups, numbers); };
    if (parts.combiner == Combiner::sum) return {spread(own.node), true};
    if (parts.combiner == Combiner::product) {
        const NodeId starts = group_starts(g, *parts.offsets, g.dim(x, 0));
        const Scans scans{g, 0, g.along(starts, 0, g.rank(x))};
        return all.scaled({spread(own.node), true},
                          g.cast(scans.product_of_others(with_more_range(g, x)), g.dtype(x)));
    }
    const NodeId ties = attains(g, x, spread(id));
    const NodeId count = g.group_reduce(g.cast(ties, g.dtype(x)), Combiner::sum, *parts.offsets);
    return all.where(ties, spread(g.apply(Op::divide, {own.node, count})));
}

Adjoint of_scan(Adjoints& all, NodeId running, NodeId x, Combiner combiner, const Scans& scans,
                Adjoint own) {
    GraphBuilder& g = all.g;
    if (combiner == Combiner::sum) return {scans.backward(own.node, combiner), own.is_masked};
    if (combiner == Combiner::product)
        return all.scaled(scans.backward_recurrence(x, own), scans.previous(running, 1));
    // While the extreme stays, the elements that attain it share each adjoint.
    const NodeId stays =
        g.cast(g.apply(Op::equal, {running, scans.previous(running, 0)}), g.dtype(x));
    const NodeId ties = attains(g, x, running);
    const NodeId count = g.recurrence(stays, g.cast(ties, g.dtype(x)), scans.axis, scans.restarts);
    return all.where(ties,
                     scans.backward_recurrence(stays, g.apply(Op::divide, {own.node, count})));
}

}  // namespace

void pass_fold(Adjoints& all, NodeId id, Adjoint own) {
    const Node node = all.g[id];
    const FoldParts parts(node);
    const NodeId x = parts.arrays[0];
    if (node.kind != NodeKind::scan) {
        all.give(x, (parts.offsets ? of_groups : of_reduction)(all, id, parts, own));
        return;
    }
    const Scans scans{all.g, static_cast<int>(parts.axes[0]), parts.restarts};
    if (parts.combiner == Combiner::recurrence) {
        const Adjoint by_b = scans.backward_recurrence(x, own);
        all.give(parts.arrays[1], by_b);
        all.give(x, all.scaled(by_b, scans.previous(id, 0)));
        return;
    }
    all.give(x, of_scan(all, id, x, parts.combiner, scans, own));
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
