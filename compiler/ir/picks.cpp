#include "compiler/ir/picks.hpp"

#include <algorithm>
#include <array>

namespace gk::ir {

std::optional<NodeId> ordered_by(const Node& node) {
    const auto picks = [](Combiner combiner) {
        return combiner == Combiner::minimum || combiner == Combiner::maximum;
    };
    if (node.kind == NodeKind::sort && !SortParts(node).gives_positions)
        return SortParts(node).keys;
    if (is_fold(node.kind) && picks(FoldParts(node).combiner)) return FoldParts(node).arrays[0];
    if (node.kind == NodeKind::scatter && picks(ScatterParts(node).combiner))
        return ScatterParts(node).values;
    return std::nullopt;
}

bool passes_elements_on(const Node& node) {
    return is_index_map(node.kind) || is_marker(node.kind) || node.kind == NodeKind::stretch ||
           std::ranges::any_of(
               std::array{Op::cast, Op::negate, Op::abs, Op::select, Op::minimum, Op::maximum},
               [&](Op op) { return is_operation(node, op); });
}

bool is_ordered(const Graph& graph, NodeId array) {
    std::vector<bool> has_its_elements(graph.size());
    has_its_elements[array] = true;
    for (NodeId id = array + 1; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (const auto ordered = ordered_by(node); ordered && has_its_elements[*ordered])
            return true;
        has_its_elements[id] =
            passes_elements_on(node) &&
            std::ranges::any_of(node.operands, [&](NodeId from) { return has_its_elements[from]; });
    }
    return false;
}

}  // namespace gk::ir
