// The builder's slots, blocks and regions.
#include <algorithm>

#include "compiler/ir/graph_builder.hpp"

namespace gk::ir {
namespace {

/// The place in its region's steps that follows the block.
auto step_after(Region& region, BlockId block) {
    return std::find_if(region.steps.rbegin(), region.steps.rend(),
                        [&](const Region::Step& step) {
                            const auto* found = std::get_if<BlockId>(&step);
                            return found != nullptr && *found == block;
                        })
        .base();
}

bool has_loop_between(const Program& program, RegionId inner, RegionId outer) {
    for (; inner != outer; inner = program.regions[inner].parent.value()) {
        if (program.loop_of(inner) != nullptr) return true;
    }
    return false;
}

}  // namespace

SlotId GraphBuilder::new_slot(Slot slot) {
    program.slots.push_back(slot);
    return program.slots.size() - 1;
}

NodeId GraphBuilder::input(SlotId slot) {
    const auto [type, slot_rank, host] = program.slots[slot];
    return add({.kind = NodeKind::input,
                .dtype = type,
                .rank = slot_rank,
                .attributes = {slot},
                .host = host});
}

void GraphBuilder::assign(SlotId slot, NodeId value) {
    program.blocks[block].assignments.push_back({slot, value});
}

NodeId GraphBuilder::to_host(NodeId scalar) {
    if (program.graph[scalar].host) return scalar;
    const SlotId slot = new_slot({dtype(scalar), 0, true});
    assign(slot, scalar);
    next_block();
    return input(slot);
}

RegionId GraphBuilder::new_region(std::optional<RegionId> parent) {
    program.regions.push_back({parent});
    return program.regions.size() - 1;
}

BlockId GraphBuilder::new_block(RegionId region) {
    const BlockId id = program.blocks.size();
    program.blocks.push_back({region});
    program.regions[region].steps.emplace_back(id);
    return id;
}

void GraphBuilder::next_block() { block = new_block(program.blocks[block].region); }

std::pair<BlockId, BlockId> GraphBuilder::branch(NodeId condition) {
    const SlotId slot = new_slot({DType::boolean, 0, true});
    assign(slot, condition);
    return branch_by(slot);
}

std::pair<BlockId, BlockId> GraphBuilder::branch_by(SlotId condition) {
    const RegionId yes = new_region(program.blocks[block].region);
    const RegionId no = new_region(program.blocks[block].region);
    region_of(block).ending = Region::Branch{condition, yes, no};
    return {new_block(yes), new_block(no)};
}

// Whether ways will part and meet again is not known at `start`: most calls have one `return`, and
// must fuse with what stands around them. So the scope is put round its contents only now.
void GraphBuilder::join(BlockId start, std::span<const BlockId> ends) {
    const RegionId outer = program.blocks[start].region;
    if (ends.size() == 1 && !has_loop_between(program, program.blocks[ends[0]].region, outer)) {
        block = ends[0];
        return;
    }
    const RegionId id = new_region(outer);
    for (const BlockId end : ends) region_of(end).ending = Region::Leave{id};

    Region& around = program.regions[outer];
    Region& body = program.regions[id];
    const auto contents = step_after(around, start);
    body.steps.assign(contents, around.steps.end());
    body.ending = std::exchange(around.ending, {});
    around.steps.erase(contents, around.steps.end());
    around.steps.emplace_back(Region::Scope{id});
    for (const RegionId child : body.children()) program.regions[child].parent = id;
    for (const Region::Step& step : body.steps) {
        if (const auto* moved = std::get_if<BlockId>(&step)) program.blocks[*moved].region = id;
    }
    block = new_block(outer);
}

RegionId GraphBuilder::begin_loop(std::vector<SlotId> carried) {
    next_block();
    const RegionId body = new_region(program.blocks[block].region);
    region_of(block).ending = Region::Loop{body, std::move(carried), block};
    block = new_block(body);
    return body;
}

void GraphBuilder::repeat(RegionId loop) { region_of(block).ending = Region::Leave{loop}; }

void GraphBuilder::carry(RegionId loop, SlotId slot) {
    Region& around = program.regions[program.regions[loop].parent.value()];
    std::get<Region::Loop>(around.ending).carried.push_back(slot);
}

void GraphBuilder::amend(BlockId earlier, const std::function<void()>& work) {
    const BlockId current = std::exchange(block, earlier);
    work();
    block = current;
}

GraphBuilder::Checkpoint GraphBuilder::checkpoint() const {
    return {program.graph.size(), program.blocks.size(), program.regions.size(),
            program.slots.size(), block};
}

void GraphBuilder::roll_back(const Checkpoint& checkpoint) {
    while (program.graph.size() > checkpoint.nodes) remove_last();
    program.blocks.resize(checkpoint.blocks);
    program.regions.resize(checkpoint.regions);
    program.slots.resize(checkpoint.slots);
    block = checkpoint.block;
    program.blocks[block].assignments.clear();
    Region& region = region_of(block);
    region.steps.erase(step_after(region, block), region.steps.end());
    region.ending = {};
}

}  // namespace gk::ir
