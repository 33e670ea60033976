#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {

using namespace ir;

void take_out_prints(SegmentedProgram& program) {
    for (Segment& segment : program.segments) {
        if (std::ranges::count(segment.graph, NodeKind::print, &Node::kind) == 0) continue;
        Graph all = std::exchange(segment.graph, {});
        Nodes places;
        std::vector<Assignment> printed;
        const auto output = [&](NodeId id) {
            const Node& node = segment.graph[id];
            program.slots.push_back({node.dtype, node.rank, node.host});
            return printed
                .emplace_back(Assignment{static_cast<SlotId>(program.slots.size() - 1), id})
                .slot;
        };
        for (Node& node : all) {
            for (NodeId& operand : node.operands) operand = places[operand];
            places.push_back(segment.graph.size());
            if (node.kind != NodeKind::print) {
                segment.graph.push_back(std::move(node));
                continue;
            }
            const PrintParts parts(node);
            Print& print =
                segment.prints.emplace_back(Print{.guard = output(parts.guard), .texts = {""}});
            for (const NodeId value : parts.values) print.values.push_back(output(value));
            for (const char letter : node.text) {
                if (letter == PrintParts::gap) {
                    print.texts.emplace_back();
                } else {
                    print.texts.back() += letter;
                }
            }
        }
        for (Assignment& own : segment.outputs) own.value = places[own.value];
        segment.outputs.insert(segment.outputs.end(), printed.begin(), printed.end());
    }
}

}  // namespace gk::passes
