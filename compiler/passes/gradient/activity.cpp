#include "compiler/passes/gradient/activity.hpp"

#include <algorithm>
#include <utility>

namespace gk::passes {

using namespace ir;

std::vector<std::vector<Write>> writes_of(const Program& program) {
    std::vector<std::vector<Write>> writes(program.slots.size());
    for (BlockId block = 0; block < program.blocks.size(); ++block) {
        for (const auto& [slot, value] : program.blocks[block].assignments) {
            writes[slot].push_back({block, value});
        }
    }
    return writes;
}

std::vector<bool> active_nodes(const Program& program, NodeSpan marks) {
    const Graph& graph = program.graph;
    const NodeId first = std::ranges::min(marks);
    const std::vector<std::vector<Write>> writes = writes_of(program);
    std::vector<bool> active(graph.size());
    // Bits that are read as a float again have no derivative, and must not pass for a constant.
    std::vector<bool> has_active_bits(graph.size());
    for (const NodeId mark : marks) active[mark] = true;
    const auto is_active = [&](NodeId id) -> bool { return active[id]; };
    for (bool changed = true; std::exchange(changed, false);) {
        const auto activate = [&](NodeId id) {
            if (is_inexact(graph[id].dtype) && !active[id]) changed = active[id] = true;
        };
        for (NodeId id = first + 1; id < graph.size(); ++id) {
            const Node& node = graph[id];
            const bool is_bitcast = is_operation(node, Op::bitcast);
            const bool takes_bits = std::ranges::any_of(node.operands, [&](NodeId operand) {
                return has_active_bits[operand] || (is_bitcast && active[operand]);
            });
            has_active_bits[id] =
                takes_bits && is_integer(node.dtype) && node.kind != NodeKind::dim;
            if (node.kind == NodeKind::input) {
                if (std::ranges::any_of(writes[input_index(node)], is_active, &Write::value))
                    activate(id);
            } else if (node.kind == NodeKind::loop) {
                const LoopParts loop(node);
                for (std::size_t i = 0; i < loop.variables.size(); ++i) {
                    if (active[loop.initial[i]] || active[loop.next[i]])
                        activate(loop.variables[i]);
                }
            } else if (node.kind == NodeKind::result) {
                const ResultParts result(node);
                const Node& whole = graph[result.whole];
                if (whole.kind == NodeKind::loop
                        ? is_active(LoopParts(whole).variables[result.index])
                        : std::ranges::any_of(whole.operands, is_active))
                    activate(id);
            } else if (node.kind != NodeKind::stop_gradient &&
                       (std::ranges::any_of(node.operands, is_active) ||
                        (is_bitcast && takes_bits))) {
                activate(id);
            }
        }
    }
    return active;
}

}  // namespace gk::passes
