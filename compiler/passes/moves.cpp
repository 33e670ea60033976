#include "compiler/passes/moves.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/node_parts.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// By node: whether it is an input that is handed on, and has no other use.
std::vector<bool> moved_inputs(const SegmentedProgram& program, const Segment& segment) {
    std::vector<bool> is_moved(segment.graph.size());
    for (const Assignment& output : segment.outputs)
        is_moved[output.value] = segment.graph[output.value].kind == NodeKind::input;
    for (const auto& [slot, value] : segment.outputs) {
        if (program.slots[slot].host != segment.graph[value].host ||
            std::ranges::count(program.results, slot) > 0)
            is_moved[value] = false;
    }
    for (const Node& node : segment.graph) {
        for (const NodeId operand : node.operands) is_moved[operand] = false;
    }
    return is_moved;
}

void take_out(Segment& segment, const std::vector<bool>& is_moved) {
    for (const auto& [slot, value] : segment.outputs) {
        if (!is_moved[value]) continue;
        const Segment::Input from = segment.inputs[input_index(segment.graph[value])];
        for (Segment::Move& earlier : segment.moves) {
            if (earlier.from.slot == from.slot) earlier.from.last_use = false;
        }
        segment.moves.push_back({from, slot});
    }
    std::erase_if(segment.outputs,
                  [&](const Assignment& output) { return is_moved[output.value]; });
    std::vector<bool> stays = is_moved;
    stays.flip();
    const Nodes places = keep_only(segment.graph, stays);
    const std::vector<Segment::Input> inputs = std::exchange(segment.inputs, {});
    for (Node& node : segment.graph) {
        if (node.kind != NodeKind::input) continue;
        segment.inputs.push_back(inputs[input_index(node)]);
        node.attributes[0] = std::ssize(segment.inputs) - 1;
    }
    for (Assignment& output : segment.outputs) output.value = places[output.value];
}

}  // namespace

void take_out_moves(SegmentedProgram& program) {
    for (Segment& segment : program.segments) {
        // A repetition refers to inputs and outputs by their places.
        if (segment.repetition) continue;
        const std::vector<bool> is_moved = moved_inputs(program, segment);
        if (std::ranges::count(is_moved, true) > 0) take_out(segment, is_moved);
    }
}

}  // namespace gk::passes
