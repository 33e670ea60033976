#include "compiler/ir/graph.hpp"

#include <algorithm>

namespace gk::ir {

FoldParts::FoldParts(const Node& node)
    : combiner(static_cast<Combiner>(node.attributes[0])),
      axes(std::span(node.attributes).subspan(1)),
      arrays(node.operands) {
    if (combiner != Combiner::custom) return;
    const std::span<const NodeId> all = node.operands;
    const std::size_t count = all.size() / (node.kind == NodeKind::reduce ? 5 : 4);
    arrays = all.first(count);
    earlier = all.subspan(count, count);
    later = all.subspan(2 * count, count);
    combined = all.subspan(3 * count, count);
    identity = all.subspan(4 * count);
}

std::vector<std::vector<NodeId>> free_variables(const Graph& graph) {
    std::vector<std::vector<NodeId>> free(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        std::vector<NodeId>& own = free[id];
        if (node.kind == NodeKind::variable) own = {id};
        for (const NodeId operand : node.operands) {
            own.insert(own.end(), free[operand].begin(), free[operand].end());
        }
        std::ranges::sort(own);
        own.erase(std::unique(own.begin(), own.end()), own.end());
        const auto bind = [&](std::span<const NodeId> variables) {
            for (const NodeId variable : variables) std::erase(own, variable);
        };
        if (node.kind == NodeKind::loop) bind(LoopParts(node.operands).variables);
        if (node.kind == NodeKind::reduce || node.kind == NodeKind::scan) {
            bind(FoldParts(node).earlier);
            bind(FoldParts(node).later);
        }
    }
    return free;
}

}  // namespace gk::ir
