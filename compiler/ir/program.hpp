// A checked call or statement: graphs, joined by the control flow that runs on the host.
//
// Values pass from block to block, and in and out of the program, through numbered slots.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"

namespace gk::ir {

using SlotId = std::uint32_t;
using BlockId = std::uint32_t;

struct Slot {
    DType dtype = DType::i64;
    int rank = 0;
    /// A scalar held on the host. Assigning a device value to it waits for the device.
    bool host = false;
};

struct Assignment {
    SlotId slot;
    NodeId value;
};

/// Where control goes after a block: nowhere, to `next`, or by a host `bool` slot.
struct Exit {
    std::optional<BlockId> next;
    std::optional<SlotId> condition;
    BlockId otherwise = 0;  ///< taken in place of `next` when `condition` is false
};

/// What the checker makes: one graph, whose nodes each belong to a block. A node may use the nodes
/// of any block that dominates its own. An `input` reads its slot as its block starts, and a
/// block's assignments all happen as it ends.
struct Program {
    struct Block {
        std::vector<Assignment> assignments;
        Exit exit;
    };

    Graph graph;
    std::vector<BlockId> block_of;  ///< for each node
    std::vector<Block> blocks;      ///< control starts in the first
    std::vector<Slot> slots;
    std::vector<SlotId> arguments;
    std::vector<SlotId> results;
    Sites sites;
};

/// A block cut loose, which is the unit of planning: its graph refers to no other.
struct Segment {
    struct Input {
        SlotId slot;
        bool last_use = false;  ///< nothing reads the slot's present value after this segment
    };

    Graph graph;  ///< `input` nodes index `inputs`, each at most once
    std::vector<Input> inputs;
    std::vector<Assignment> outputs;
    Exit exit;
};

/// What the executor runs.
struct SegmentedProgram {
    std::vector<Segment> segments;  ///< control starts in the first
    std::vector<Slot> slots;
    std::vector<SlotId> arguments;
    std::vector<SlotId> results;
    Sites sites;
};

}  // namespace gk::ir
