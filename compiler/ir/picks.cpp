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

bool passes_on(const Graph& graph, const Node& node, NodeId operand) {
    const Node& from = graph[operand];
    if (from.host || from.dtype == DType::boolean || from.kind == NodeKind::position) return false;
    return is_index_map(node.kind) || is_marker(node.kind) || node.kind == NodeKind::stretch ||
           std::ranges::any_of(
               std::array{Op::cast, Op::negate, Op::abs, Op::select, Op::minimum, Op::maximum},
               [&](Op op) { return is_operation(node, op); });
}

bool is_picked(const Graph& graph, NodeId array) {
    std::vector<bool> has_its_elements(graph.size());
    has_its_elements[array] = true;
    for (NodeId id = array + 1; id < graph.size(); ++id) {
        const Node& node = graph[id];
        const bool is_indexed = node.kind == NodeKind::gather || node.kind == NodeKind::slice;
        const std::optional<NodeId> source = is_indexed ? node.operands[0] : ordered_by(node);
        if (source && has_its_elements[*source]) return true;
        has_its_elements[id] = std::ranges::any_of(node.operands, [&](NodeId operand) {
            return has_its_elements[operand] && passes_on(graph, node, operand);
        });
    }
    return false;
}

}  // namespace gk::ir
