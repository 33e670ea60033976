// A sum of which a label chooses one term is that term, so nothing need be compared along the row.
#include <algorithm>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/expand/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Whether it counts 0, 1, ... along that axis of `rank`, and has no other.
bool counts_along(const Graph& graph, NodeId id, int axis, int rank) {
    if (graph[id].kind == NodeKind::iota) return axis == rank - 1;
    if (graph[id].kind != NodeKind::rearrange || graph[source_of(graph[id])].kind != NodeKind::iota)
        return false;
    const int own = axis - (rank - graph[id].rank);
    return own >= 0 && RearrangeParts(graph[id]).axes[own] == 0;
}

/// Whether one element can be had without the work on any other.
bool is_loaded(const Graph& graph, NodeId id) {
    while (is_view(graph[id].kind) || is_operation(graph[id], Op::cast)) id = graph[id].operands[0];
    return graph[id].kind == NodeKind::input;
}

}  // namespace

Expansion expand_one_hot_sum(const Expandable& segment, NodeId id) {
    const Graph& graph = segment.graph;
    if (graph[id].kind != NodeKind::reduce) return {};
    const FoldParts parts(graph[id]);
    const Node& choice = graph[parts.arrays[0]];
    if (parts.combiner != Combiner::sum || parts.axes.size() != 1 ||
        !is_operation(choice, Op::select))
        return {};
    const Node& test = graph[choice.operands[0]];
    const NodeId x = choice.operands[1];
    const Node& otherwise = graph[choice.operands[2]];
    if (!is_operation(test, Op::equal) || otherwise.kind != NodeKind::constant ||
        constant_value(otherwise).bits != 0 || !is_loaded(graph, x))
        return {};

    const auto axis = static_cast<int>(parts.axes[0]);
    const int rank = choice.rank;
    const bool counts_first = counts_along(graph, test.operands[0], axis, rank);
    const NodeId counter = test.operands[counts_first ? 0 : 1];
    const NodeId label = test.operands[counts_first ? 1 : 0];
    const Shape& shape = segment.shapes[parts.arrays[0]];
    const int label_axis = axis - (rank - graph[label].rank);
    if (!counts_along(graph, counter, axis, rank) ||
        (label_axis >= 0 && !segment.shapes[label][label_axis].is(1)) ||
        !same_shape(segment.shapes[x], shape) || segment.shapes.is_empty(x) ||
        !allows(shape[axis] >= ExpansionTuning::long_one_hot) ||
        !allows(segment.shapes.elements(counter) == shape[axis]))
        return {};
    return [=](GraphBuilder& g, NodeSpan copies) {
        const NodeId last = g.apply(Op::subtract, {g.dim(copies[x], axis), g.integer(1)});
        const NodeId place =
            g.apply(Op::minimum, {g.apply(Op::maximum, {copies[label], g.integer(0)}), last});
        Nodes positions;
        Attributes kept;
        for (int own = 0; own < rank; ++own) {
            positions.push_back(own == axis ? g.expand(place, rank - g.rank(place))
                                            : g.along(g.iota(g.dim(copies[x], own)), own, rank));
            if (own != axis) kept.push_back(own);
        }
        const NodeId zero = g.number(0, g.dtype(copies[x]));
        const NodeId term = g.gather(copies[x], positions);
        // As in any sum, a lone -0 gives 0.
        const NodeId counts = g.both(g.apply(Op::equal, {place, copies[label]}),
                                     g.apply(Op::not_equal, {term, zero}));
        return g.rearrange(g.select(counts, term, zero), kept);
    };
}

}  // namespace gk::plan
