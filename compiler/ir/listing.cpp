#include "compiler/ir/listing.hpp"

#include <fmt/ranges.h>

namespace gk::ir {
namespace {

std::string describe(const Segment& segment, const Node& node) {
    if (node.kind == NodeKind::constant) return to_string(constant_value(node));
    if (node.kind == NodeKind::input)
        return fmt::format("slot {}", segment.inputs[input_index(node)].slot);
    std::string text(node.kind == NodeKind::elementwise ? info(node.op).name : name_of(node.kind));
    std::span<const std::int64_t> attributes = node.attributes;
    if (node.kind == NodeKind::table) attributes = TableParts(node).shape;
    if (is_fold(node.kind)) {
        text += fmt::format(" {}", name_of(FoldParts(node).combiner));
        attributes = FoldParts(node).axes;
    } else if (node.kind == NodeKind::scatter) {
        text += fmt::format(" {}", name_of(ScatterParts(node).combiner));
        attributes = {};
    } else if (node.kind == NodeKind::sort) {
        text += SortParts(node).is_descending ? " descending" : "";
        text += SortParts(node).gives_positions ? " positions" : "";
        attributes = {};
    } else if (node.kind == NodeKind::fourier) {
        text += fmt::format(" {}", name_of(FourierParts(node).kind));
        attributes = {};
    }
    if (!attributes.empty()) text += fmt::format(" [{}]", fmt::join(attributes, ", "));
    if (!node.operands.empty()) text += fmt::format(" %{}", fmt::join(node.operands, " %"));
    return node.text.empty() ? text : fmt::format("{} \"{}\"", text, node.text);
}

}  // namespace

std::string listing(const SegmentedProgram& program) {
    std::string text =
        fmt::format("arguments: slots [{}]\nresults: slots [{}]\n",
                    fmt::join(program.arguments, ", "), fmt::join(program.results, ", "));
    for (std::size_t block = 0; block < program.segments.size(); ++block) {
        const Segment& segment = program.segments[block];
        text += fmt::format("\nsegment {}:\n", block);
        for (NodeId id = 0; id < segment.graph.size(); ++id) {
            const Node& node = segment.graph[id];
            const std::string type =
                node.host ? fmt::format("host {}", name_of(node.dtype))
                          : fmt::format("{} rank {}", name_of(node.dtype), node.rank);
            text += fmt::format("    %{}{} = {}\n", id, has_effect(node.kind) ? "" : ": " + type,
                                describe(segment, node));
        }
        for (const auto& [slot, value] : segment.outputs)
            text += fmt::format("    slot {} <- %{}\n", slot, value);
        for (const auto& [from, to] : segment.moves)
            text += fmt::format("    slot {} <- slot {}\n", to, from.slot);
        for (const Print& print : segment.prints)
            text += fmt::format("    print slots [{}] if slot {}\n", fmt::join(print.values, ", "),
                                print.guard);
        const Exit& exit = segment.exit;
        text += exit.condition ? fmt::format("    to segment {} if slot {}, else to {}\n",
                                             *exit.next, *exit.condition, exit.otherwise)
                : exit.next    ? fmt::format("    to segment {}\n", *exit.next)
                               : "    return\n";
    }
    return text;
}

}  // namespace gk::ir
