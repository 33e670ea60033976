#include "compiler/passes/counted_loop.hpp"

#include <algorithm>

#include "compiler/ir/node_parts.hpp"

namespace gk::passes {
namespace {

using namespace ir;

std::optional<BlockId> only_block(const Region& region) {
    const auto* block =
        region.steps.size() == 1 ? std::get_if<BlockId>(region.steps.data()) : nullptr;
    return block != nullptr ? std::optional(*block) : std::nullopt;
}

/// What the block assigns to the slot, if anything.
std::optional<NodeId> assigned(const Block& block, SlotId slot) {
    const auto found = std::ranges::find(block.assignments, slot, &Assignment::slot);
    return found != block.assignments.end() ? std::optional(found->value) : std::nullopt;
}

bool is_one(const Node& node) {
    return node.kind == NodeKind::constant && constant_value(node).bits == 1;
}

}  // namespace

std::optional<CountedLoop> as_counted(const Program& program, RegionId body) {
    const Graph& graph = program.graph;
    const std::optional<BlockId> head = only_block(program.regions[body]);
    const auto* branch = program.regions[body].ends_with<Region::Branch>();
    if (!head || branch == nullptr || program.blocks[*head].assignments.size() != 1)
        return std::nullopt;
    const std::optional<BlockId> work = only_block(program.regions[branch->yes]);
    const auto* leave = program.regions[branch->yes].ends_with<Region::Leave>();
    const Node& test = graph[program.blocks[*head].assignments[0].value];
    if (!work || leave == nullptr || leave->body != body || !test.host ||
        !is_operation(test, Op::less))
        return std::nullopt;

    const NodeId count = test.operands[0];
    const NodeId end = test.operands[1];
    if (graph[count].kind != NodeKind::input || graph[count].dtype != DType::i64 ||
        (program.block_of[end] == *head && graph[end].kind != NodeKind::constant))
        return std::nullopt;
    const std::optional<NodeId> next = assigned(program.blocks[*work], input_index(graph[count]));
    const auto is_plain = [&](NodeId id) { return !has_effect(graph[id].kind); };
    const auto reads_slot = [&](NodeId id) { return graph[id].kind == NodeKind::input; };
    if (std::ranges::any_of(program.blocks[*work].nodes, reads_slot) || !next ||
        !is_operation(graph[*next], Op::add) || graph[*next].operands[0] != count ||
        !is_one(graph[graph[*next].operands[1]]) ||
        !std::ranges::all_of(program.blocks[*head].nodes, is_plain))
        return std::nullopt;
    return CountedLoop{*head, *work, count, end};
}

}  // namespace gk::passes
