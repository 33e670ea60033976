#include "compiler/plan/fuse/row_results.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/fuse/strides.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {

using namespace ir;

namespace {

/// Whether all that is made of the group's results at each point is elementwise, and so needs no
/// more than a second pass of the same launch.
bool is_only_mapped(NodeId maximum, const RescaledGroup& group, const Graph& graph,
                    const Shapes& shapes) {
    const auto is_per_point = [&](NodeId id) {
        return !prefers(shapes.elements(id) <= shapes.elements(maximum));
    };
    std::set<NodeId> made{maximum};
    for (NodeId id = maximum + 1; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.host || has_effect(node.kind)) continue;
        const bool is_mapped = node.kind == NodeKind::elementwise || is_view(node.kind) ||
                               is_marker(node.kind) || group.sums.contains(id);
        for (const NodeId operand : node.operands) {
            if (!made.contains(operand)) continue;
            if (!is_mapped && is_per_point(operand)) return false;
            made.insert(id);
        }
    }
    return true;
}

/// Whether a second pass finds the rows in the L2 cache, and they are enough to fill the device.
bool has_cached_rows(NodeId maximum, const Graph& graph, const Shapes& shapes,
                     const DeviceLimits& limits) {
    const FoldParts parts(graph[maximum]);
    const NodeId x = parts.arrays[0];
    const Size rows = shapes.elements(maximum);
    return parts.axes.back() + 1 == std::ssize(shapes[x]) && prefers(rows >= limits.processors) &&
           prefers(shapes.elements(x) <= rows * cuda::longest_row_in_cache(limits)) &&
           !reads_strided_rows(graph, shapes, x);
}

}  // namespace

bool is_spread_again(NodeId sum, const Graph& graph, const Shapes& shapes) {
    std::set<NodeId> per_row{sum};
    for (NodeId id = sum + 1; id < graph.size(); ++id) {
        const auto is_per_row = [&](NodeId operand) { return per_row.contains(operand); };
        if (graph[id].host || has_effect(graph[id].kind) ||
            std::ranges::none_of(graph[id].operands, is_per_row))
            continue;
        if (!prefers(shapes.elements(id) <= shapes.elements(sum))) return true;
        per_row.insert(id);
    }
    return false;
}

void cut_row_results(NodeId maximum, const RescaledGroup& group, const Graph& graph,
                     const Shapes& shapes, const DeviceLimits& limits, Cuts& cuts) {
    if (has_cached_rows(maximum, graph, shapes, limits) &&
        is_only_mapped(maximum, group, graph, shapes))
        return;
    const Size rows = shapes.elements(maximum);
    std::set<NodeId> per_row{maximum};
    for (NodeId id = maximum + 1; id < graph.size(); ++id) {
        const Node& node = graph[id];
        const auto is_per_row = [&](NodeId operand) { return per_row.contains(operand); };
        if (group.sums.contains(id)) per_row.insert(id);
        if (node.host || has_effect(node.kind) || std::ranges::none_of(node.operands, is_per_row))
            continue;
        if (prefers(shapes.elements(id) <= rows)) {
            if (node.kind == NodeKind::elementwise || is_view(node.kind)) per_row.insert(id);
            continue;
        }
        for (NodeId operand : node.operands) {
            if (!is_per_row(operand)) continue;
            while (is_view(graph[operand].kind)) operand = source_of(graph[operand]);
            if (is_per_row(operand) && cuts.can_cut(operand))
                cuts.cut(operand, "its rows are too long to stay on the chip");
        }
    }
}

}  // namespace gk::plan
