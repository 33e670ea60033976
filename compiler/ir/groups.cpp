#include "compiler/ir/groups.hpp"

namespace gk::ir {
namespace {

/// As i64, from 0 to `length`.
NodeId within(GraphBuilder& g, NodeId offsets, NodeId length) {
    return g.apply(Op::minimum,
                   {g.apply(Op::maximum, {g.cast(offsets, DType::i64), g.integer(0)}), length});
}

/// One for each row, and one for the end.
NodeId zeros_for(GraphBuilder& g, NodeId length, DType type) {
    return g.broadcast(g.number(0, type), {g.apply(Op::add, {length, g.integer(1)})});
}

NodeId first(GraphBuilder& g, NodeId vector, NodeId count) {
    return g.slice(vector, 0, g.integer(0), g.integer(1), count);
}

}  // namespace

std::optional<NodeId> offsets_of(const Graph& graph, NodeId id) {
    const bool is_part = graph[id].kind == NodeKind::result;
    const Node& whole = graph[is_part ? ResultParts(graph[id]).whole : id];
    if (whole.kind != NodeKind::group_reduce) return std::nullopt;
    const FoldParts parts(whole);
    return is_part || parts.combiner != Combiner::custom ? parts.offsets : std::nullopt;
}

Nodes row_positions(GraphBuilder& g, NodeId x, NodeId rows) {
    const int row_rank = g.rank(x) - 1;
    Nodes positions{g.expand(rows, row_rank, g.rank(rows))};
    for (int axis = 0; axis < row_rank; ++axis)
        positions.push_back(g.along(g.iota(g.dim(x, axis + 1)), axis, row_rank));
    return positions;
}

NodeId take_rows(GraphBuilder& g, NodeId x, NodeId rows) {
    return g.gather(x, row_positions(g, x, rows));
}

NodeId offsets_reached(GraphBuilder& g, NodeId offsets, NodeId length) {
    const NodeId marks =
        g.scatter(zeros_for(g, length, DType::i32), Combiner::sum, g.number(1, DType::i32),
                  g.boolean(true), Nodes{within(g, offsets, length)});
    return g.cast(g.scan(first(g, marks, length), Combiner::sum, 0), DType::i64);
}

NodeId at_rows(GraphBuilder& g, NodeId of_groups, NodeId offsets_reached) {
    const NodeId one = g.integer(1);
    const NodeId zero = g.number(0, g.dtype(of_groups));
    return take_rows(g, g.pad(of_groups, 0, one, one, PadMode::constant, zero), offsets_reached);
}

NodeId group_starts(GraphBuilder& g, NodeId offsets, NodeId length) {
    const NodeId places = within(g, offsets, length);
    const NodeId before =
        g.pad(places, 0, g.integer(1), g.integer(0), PadMode::constant, g.integer(-1));
    const NodeId is_new = g.apply(Op::greater, {places, first(g, before, g.dim(places, 0))});
    const NodeId marks = g.scatter(zeros_for(g, length, DType::boolean), Combiner::replace,
                                   g.boolean(true), is_new, Nodes{places});
    return first(g, marks, length);
}

NodeId count_by_key(GraphBuilder& g, NodeId keys, NodeId count) {
    return g.scatter(g.broadcast(g.integer(0), {count}), Combiner::sum, g.integer(1),
                     g.boolean(true), Nodes{keys});
}

NodeId offsets_by_key(GraphBuilder& g, NodeId keys, NodeId count) {
    const NodeId zero = g.integer(0);
    const NodeId counts = count_by_key(g, keys, count);
    return g.scan(g.pad(counts, 0, g.integer(1), zero, PadMode::constant, zero), Combiner::sum, 0);
}

}  // namespace gk::ir
