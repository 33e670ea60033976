#include <algorithm>
#include <optional>

#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {

using namespace ir;

std::map<BlockId, CountedLoop> counted_loops(const Program& program) {
    std::map<BlockId, CountedLoop> loops;
    for (const Region& region : program.regions) {
        const auto* loop = region.ends_with<Region::Loop>();
        if (const auto counted = loop != nullptr ? as_counted(program, loop->body) : std::nullopt)
            loops.emplace(counted->work, *counted);
    }
    return loops;
}

void add_repetition(Segment& segment, const Program& program, const CountedLoop& loop,
                    const std::map<NodeId, NodeId>& local) {
    Graph& graph = segment.graph;
    Segment::Repetition repetition;
    repetition.successors.resize(segment.inputs.size());
    for (const auto& [whole, own] : local) {
        const Node& original = program.graph[whole];
        if (graph[own].kind != NodeKind::input || program.block_of[whole] != loop.head) continue;
        if (original.kind != NodeKind::input) return;
        const auto output =
            std::ranges::find(segment.outputs, input_index(original), &Assignment::slot);
        if (output != segment.outputs.end())
            repetition.successors[input_index(graph[own])] = output - segment.outputs.begin();
    }
    const NodeId count = local.at(loop.count);
    repetition.count = repetition.successors[input_index(graph[count])].value();
    const auto uses_count = [&](const Node& node) {
        return std::ranges::count(node.operands, count) > 0;
    };
    const NodeId next = segment.outputs[repetition.count].value;
    const auto uses_next = [&](const Node& node) {
        return std::ranges::count(node.operands, next) > 0;
    };
    const auto is_on_host = [&](const Assignment& output) {
        return program.slots[output.slot].host;
    };
    if (std::ranges::count_if(graph, uses_count) > 1 || std::ranges::any_of(graph, uses_next) ||
        std::ranges::count_if(segment.outputs, is_on_host) > 1 ||
        std::ranges::count(graph, NodeKind::print, &Node::kind) > 0)
        return;
    repetition.passes_left = graph.size();
    graph.push_back({.kind = NodeKind::elementwise,
                     .operands = {local.at(loop.end), count},
                     .op = Op::subtract,
                     .host = true});
    segment.repetition = std::move(repetition);
}

}  // namespace gk::passes
