// A total over rows that have reductions of their own, as a loss over a softmax has, is taken along
// the rows first. That shares the rows' launch, so the array is read once.
#include <algorithm>
#include <set>

#include "compiler/plan/expand/expansion.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The axes of a reduction that the terms need, which has their shape and only some of the total's
/// axes, the last among them.
std::optional<Attributes> row_axes(const Expandable& segment, const FoldParts& total) {
    const NodeId terms = total.arrays[0];
    std::set<NodeId> seen;
    for (Nodes pending{terms}; !pending.empty();) {
        const NodeId id = pending.back();
        const Node& node = segment.graph[id];
        pending.pop_back();
        if (node.host || !seen.insert(id).second) continue;
        if (node.kind == NodeKind::elementwise || is_view(node.kind))
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        if (node.kind != NodeKind::reduce && node.kind != NodeKind::scan) continue;
        const FoldParts own(node);
        if (own.axes.size() < total.axes.size() && std::ranges::includes(total.axes, own.axes) &&
            !own.axes.empty() && own.axes.back() == segment.graph[terms].rank - 1 &&
            same_shape(segment.shapes[own.arrays[0]], segment.shapes[terms]))
            return Attributes(own.axes.begin(), own.axes.end());
    }
    return std::nullopt;
}

}  // namespace

Expansion expand_total(const Expandable& segment, NodeId id) {
    const Node& node = segment.graph[id];
    if (node.kind != NodeKind::reduce || segment.limits.is_generic) return {};
    const FoldParts total(node);
    const Combiner combiner = total.combiner;
    if (total.axes.size() < 2 || total.estimate ||
        (combiner != Combiner::sum && combiner != Combiner::minimum &&
         combiner != Combiner::maximum) ||
        segment.shapes.is_empty(total.arrays[0]))
        return {};
    const std::optional<Attributes> first = row_axes(segment, total);
    if (!first) return {};
    Attributes rest;
    for (const std::int64_t axis : total.axes) {
        const auto place = std::ranges::lower_bound(*first, axis);
        if (*place != axis) rest.push_back(axis - (place - first->begin()));
    }
    return [=, terms = total.arrays[0], math = node.math](GraphBuilder& g, NodeSpan copies) {
        g.math = math;
        return g.reduce(g.reduce(copies[terms], combiner, *first), combiner, rest);
    };
}

}  // namespace gk::plan
