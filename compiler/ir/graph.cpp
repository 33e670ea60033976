#include "compiler/ir/graph.hpp"

#include <algorithm>
#include <utility>

namespace gk::ir {

std::vector<Nodes> free_variables(const Graph& graph) {
    std::vector<Nodes> free(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        Nodes& own = free[id];
        if (node.kind == NodeKind::variable) own = {id};
        for (const NodeId operand : node.operands) {
            own.insert(own.end(), free[operand].begin(), free[operand].end());
        }
        std::ranges::sort(own);
        own.erase(std::unique(own.begin(), own.end()), own.end());
        const auto bind = [&](NodeSpan variables) {
            for (const NodeId variable : variables) std::erase(own, variable);
        };
        if (node.kind == NodeKind::loop) bind(LoopParts(node).variables);
        if (is_fold(node.kind)) {
            bind(FoldParts(node).earlier);
            bind(FoldParts(node).later);
        }
    }
    return free;
}

Nodes keep_only(Graph& graph, const std::vector<bool>& is_kept) {
    Graph all = std::exchange(graph, {});
    Nodes places(all.size());
    for (NodeId id = 0; id < all.size(); ++id) {
        if (!is_kept[id]) continue;
        places[id] = graph.size();
        for (NodeId& operand : graph.emplace_back(std::move(all[id])).operands)
            operand = places[operand];
    }
    return places;
}

}  // namespace gk::ir
