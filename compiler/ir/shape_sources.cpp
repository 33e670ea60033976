#include "compiler/ir/shape_sources.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace gk::ir {
namespace {

/// Beyond so many, a node counts as a source itself, which keeps the time linear.
constexpr std::size_t max_sources = 32;

/// The array that has just these sizes, if they were read from one.
std::optional<NodeId> measured_by(const Graph& graph, NodeSpan sizes) {
    std::optional<NodeId> array;
    for (int axis = 0; axis < std::ssize(sizes); ++axis) {
        if (graph[sizes[axis]].kind != NodeKind::dim) return std::nullopt;
        const DimParts dim(graph[sizes[axis]]);
        if (dim.axis != axis || array.value_or(dim.array) != dim.array ||
            graph[dim.array].rank != std::ssize(sizes))
            return std::nullopt;
        array = dim.array;
    }
    return array;
}

}  // namespace

bool ShapeSources::have_one_shape(NodeId a, NodeId b) {
    while (sources_.size() <= std::max(a, b)) sources_.push_back(of(sources_.size()));
    return sources_[a] == sources_[b];
}

Nodes ShapeSources::of(NodeId id) const {
    const Node& node = graph_[id];
    if (node.rank == 0) return {};
    if (is_marker(node.kind)) return sources_[source_of(node)];
    if (node.kind == NodeKind::broadcast) {
        const std::optional<NodeId> like = measured_by(graph_, sizes_of(node));
        return like ? sources_[*like] : Nodes{id};
    }
    if (node.kind != NodeKind::elementwise && node.kind != NodeKind::stretch) return {id};
    std::set<NodeId> all;
    for (const NodeId operand : node.operands)
        all.insert(sources_[operand].begin(), sources_[operand].end());
    return all.size() > max_sources ? Nodes{id} : Nodes(all.begin(), all.end());
}

}  // namespace gk::ir
