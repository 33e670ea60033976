// Reads of whole rows.
#include <algorithm>
#include <optional>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/fuse/gathered_rows.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The one position that the range has, if that is a constant.
std::optional<std::int64_t> only_position(const Shapes& shapes, const Range& range) {
    return shapes.host(range.count).is(1) ? shapes.host(range.start).constant() : std::nullopt;
}

}  // namespace

/// Where most rows of a short axis are assigned in turn, a row that is read is taken from before
/// the assignments that miss it. They then no longer depend on each other, and fuse into one pass.
/// Fewer assignments are left as they are, to be done in place.
Expansion expand_row_read(const Expandable& segment, NodeId id) {
    const Graph& graph = segment.graph;
    if (graph[id].kind != NodeKind::slice || graph[source_of(graph[id])].kind != NodeKind::update)
        return {};
    const SliceParts slice(graph[id]);
    const std::optional<std::int64_t> row = only_position(segment.shapes, slice.range);
    const std::optional<std::int64_t> rows = segment.shapes[slice.source][slice.axis].constant();
    if (!row || !rows || 2 * std::ranges::count(graph, NodeKind::update, &Node::kind) <= *rows)
        return {};
    NodeId earlier = slice.source;
    while (graph[earlier].kind == NodeKind::update) {
        const UpdateParts update(graph[earlier]);
        if (only_position(segment.shapes, update.ranges[slice.axis]).value_or(*row) == *row) break;
        earlier = update.base;
    }
    if (earlier == slice.source) return {};
    return [=](GraphBuilder& g, NodeSpan copies) {
        const Range& range = slice.range;
        return g.slice(copies[earlier], slice.axis, copies[range.start], copies[range.step],
                       copies[range.count]);
    };
}

/// An argument cannot be cut, but a view of it can.
Expansion expand_row_gather(const Expandable& segment, NodeId id) {
    const Node& node = segment.graph[id];
    if (!gathers_strided_rows(segment.graph, segment.shapes, id) ||
        segment.graph[GatherParts(node).source].kind != NodeKind::input)
        return {};
    return [&node](GraphBuilder& g, NodeSpan copies) {
        const auto [table, positions] = GatherParts(node);
        Nodes own;
        for (const NodeId position : positions) own.push_back(copies[position]);
        return g.gather(g.mark(copies[table]), own);
    };
}

}  // namespace gk::plan
