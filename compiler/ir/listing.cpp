#include "compiler/ir/listing.hpp"

#include <fmt/format.h>

namespace gk::ir {
namespace {

constexpr std::array kind_names{
    "input",    "constant", "table",     "opaque",    "dim",      "iota",  "",
    "stretch",  "position", "rearrange", "broadcast", "reshape",  "slice", "concat",
    "pad",      "windows",  "gather",    "update",    "reduce",   "scan",  "scatter",
    "variable", "loop",     "result",    "require",   "assertion"};
static_assert(kind_names.size() == static_cast<std::size_t>(NodeKind::assertion) + 1);
constexpr std::array combiner_names{"sum",    "product",   "minimum", "maximum", "argmin",
                                    "argmax", "deviation", "replace", "custom",  "recurrence"};

std::string describe(const Segment& segment, const Node& node) {
    if (node.kind == NodeKind::constant)
        return to_string(Scalar{node.dtype, static_cast<std::uint64_t>(node.attributes[0])});
    if (node.kind == NodeKind::input)
        return fmt::format("slot {}", segment.inputs[node.attributes[0]].slot);
    std::string text(node.kind == NodeKind::elementwise
                         ? info(node.op).name
                         : kind_names[static_cast<std::size_t>(node.kind)]);
    std::span<const std::int64_t> attributes = node.attributes;
    if (node.kind == NodeKind::table) attributes = attributes.first(node.rank);
    if (node.kind == NodeKind::reduce || node.kind == NodeKind::scan ||
        node.kind == NodeKind::scatter) {
        text += fmt::format(" {}", combiner_names[attributes[0]]);
        attributes = attributes.subspan(1);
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
        const Exit& exit = segment.exit;
        text += exit.condition ? fmt::format("    to segment {} if slot {}, else to {}\n",
                                             *exit.next, *exit.condition, exit.otherwise)
                : exit.next    ? fmt::format("    to segment {}\n", *exit.next)
                               : "    return\n";
    }
    return text;
}

}  // namespace gk::ir
