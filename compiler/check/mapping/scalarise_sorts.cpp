// A sort stays a sort of the graph, except in a loop, where none may stand. There each key counts
// those that come before it.
#include "compiler/check/mapping/scalariser.hpp"

namespace gk::check {

using namespace ir;

namespace {

NodeId is_below(GraphBuilder& g, NodeId a, NodeId b) {
    const NodeId less = g.apply(Op::less, {a, b});
    if (!is_float(g.dtype(a))) return less;
    return g.either(less, g.both(g.apply(Op::isnan, {b}), g.negation(g.apply(Op::isnan, {a}))));
}

}  // namespace

NodeId Scalariser::sort(NodeId id, const Index& index) {
    const SortParts parts(body_[id]);
    if (is_in_fold_ || body_.is_in_loop(id)) return sort_by_counting(parts, index);
    SortOptions options{parts.is_descending, sizes_.host(parts.count)};
    NodeId keys = whole(parts.keys);
    if (parts.ranks) {
        // Either may vary along mapped axes that the other lacks.
        options.ranks = whole(*parts.ranks);
        Nodes rows = g_.shape(*options.ranks);
        rows.back() = g_.integer(1);
        keys = g_.stretch(keys, {g_.broadcast(g_.boolean(false), rows)});
    }
    const Sorted sorted = g_.sort(keys, options);
    return read(parts.gives_positions ? sorted.positions : sorted.keys, index, sizes_.of(id));
}

NodeId Scalariser::sort_by_counting(const SortParts& parts, const Index& index) {
    const NodeId length = sizes_.of(parts.keys).back();
    const DType type = body_.has(parts.keys) ? body_[parts.keys].dtype : g_.dtype(parts.keys);
    const auto key = [&](NodeId position) {
        Index place = index;
        place.back() = position;
        return g_.cast(element(parts.keys, place), working_type(type));
    };
    const auto comes_before = [&](NodeId i, NodeId j) {
        const NodeId first = key(parts.is_descending ? j : i);
        const NodeId second = key(parts.is_descending ? i : j);
        return g_.select(g_.apply(Op::less, {i, j}), g_.negation(is_below(g_, second, first)),
                         is_below(g_, first, second));
    };
    const NodeId wanted = parts.ranks ? element(*parts.ranks, index) : index.back();
    const NodeId nothing = g_.number(0, parts.gives_positions ? DType::i64 : working_type(type));
    const NodeId found = repeat(length, nothing, [&](NodeId so_far, NodeId j) {
        const NodeId rank = combined(Combiner::sum, DType::i64, length, [&](NodeId i) {
            return g_.cast(comes_before(i, j), DType::i64);
        });
        return g_.select(g_.apply(Op::equal, {rank, wanted}), parts.gives_positions ? j : key(j),
                         so_far);
    });
    return parts.gives_positions ? found : g_.cast(found, type);
}

}  // namespace gk::check
