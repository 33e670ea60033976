// What is being copied may grow meanwhile, so blocks, regions and nodes are taken by value.
#include "compiler/passes/gradient/region_copier.hpp"

#include <utility>

#include "support/setting.hpp"

namespace gk::passes {

using namespace ir;

void RegionCopier::replace_slots(const Region::Loop& loop, std::span<const SlotId> state) {
    for (std::size_t i = 0; i < state.size(); ++i) slots_[loop.carried[i]] = state[i];
    for (const RegionId region : from_.nest_of(loop.body)) {
        for (const Region::Step& step : from_.regions[region].steps) {
            const auto* block = std::get_if<BlockId>(&step);
            if (block == nullptr) continue;
            for (const Assignment& write : from_.blocks[*block].assignments) {
                if (!slots_.contains(write.slot))
                    slots_[write.slot] = to_.new_slot(from_.slots[write.slot]);
            }
        }
    }
}

void RegionCopier::copy_pass(const Region::Loop& loop, std::span<const SlotId> state) {
    ways_ = Ways(from_, loop.body, regions_around(from_, loop.body));
    replace_slots(loop, state);
    const Setting site(to_.site, to_.site);
    const Setting math(to_.math, to_.math);
    copy_scope(loop.body);
}

void RegionCopier::copy_head(const Region::Loop& loop, BlockId head,
                             std::span<const SlotId> state) {
    replace_slots(loop, state);
    for (const NodeId node : Nodes(from_.blocks[head].nodes)) copy_node(node);
}

SlotId RegionCopier::slot_for(SlotId slot) const {
    const auto found = slots_.find(slot);
    return found == slots_.end() ? slot : found->second;
}

NodeId RegionCopier::node_for(NodeId id) {
    if (const auto found = copies_.find(id); found != copies_.end()) return found->second;
    // In a whole program, only a constant is ever used ahead of its own block.
    return is_in_place() ? id : copy_node(id);
}

NodeId RegionCopier::copy_node(NodeId id) {
    Node node = from_.graph[id];
    for (NodeId& operand : node.operands) operand = node_for(operand);
    to_.site = node.site;
    to_.math = node.math;
    std::optional<NodeId> copy = hook_ ? hook_(from_.block_of[id], node) : std::nullopt;
    if (!copy && node.kind == NodeKind::input) copy = to_.input(slot_for(input_index(node)));
    return copies_[id] = copy ? *copy : to_.copy(std::move(node));
}

void RegionCopier::copy_block(BlockId id) {
    const Block block = from_.blocks[id];
    if (!to_.program.blocks[to_.block].assignments.empty()) to_.next_block();
    for (const NodeId node : block.nodes) {
        const NodeKind kind = from_.graph[node].kind;
        const bool has_happened = kind == NodeKind::assertion || kind == NodeKind::print;
        if (!is_in_place() || !has_happened) copy_node(node);
    }
    for (const auto& [slot, value] : block.assignments) to_.assign(slot_for(slot), node_for(value));
}

bool RegionCopier::copy_scope(RegionId body) {
    const BlockId start = to_.block;
    copy_region(body);
    if (ends_[body].empty()) return false;
    to_.join(start, ends_[body]);
    return true;
}

void RegionCopier::copy_branch(const Region::Branch& branch) {
    if (!ways_.may_enter(branch.yes) || !ways_.may_enter(branch.no)) {
        copy_region(ways_.may_enter(branch.yes) ? branch.yes : branch.no);
        return;
    }
    const auto [yes, no] = to_.branch_by(slot_for(branch.condition));
    to_.block = yes;
    copy_region(branch.yes);
    to_.block = no;
    copy_region(branch.no);
}

void RegionCopier::copy_region(RegionId id) {
    const Region region = from_.regions[id];
    for (const Region::Step& step : region.steps) {
        if (const auto* block = std::get_if<BlockId>(&step)) {
            copy_block(*block);
        } else if (!copy_scope(std::get<Region::Scope>(step).body)) {
            return;
        }
    }
    if (const auto* branch = region.ends_with<Region::Branch>()) {
        copy_branch(*branch);
    } else if (const auto* loop = region.ends_with<Region::Loop>()) {
        std::vector<SlotId> carried;
        for (const SlotId slot : loop->carried) carried.push_back(slot_for(slot));
        loops_[loop->body] = to_.begin_loop(std::move(carried));
        copy_region(loop->body);
    } else if (const auto* leave = region.ends_with<Region::Leave>()) {
        if (loops_.contains(leave->body)) {
            to_.repeat(loops_.at(leave->body));
        } else {
            ends_[leave->body].push_back(to_.block);
        }
    }
}

}  // namespace gk::passes
