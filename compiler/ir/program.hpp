// A checked call or statement: a graph, and the control flow that runs on the host.
//
// It has two forms. A `Program` is structured: its branches and loops nest, which is what a pass
// needs in order to copy a loop or to go backwards through it. A `SegmentedProgram` is flat, for
// the planner and the executor. In both, a value whose source depends on the way that control took
// passes through a numbered slot, as do the arguments and the results.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/print.hpp"

namespace gk::ir {

using SlotId = std::uint32_t;
using BlockId = std::uint32_t;
using RegionId = std::uint32_t;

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

/// Work with no control flow in it. An `input` reads its slot as the block starts, and the
/// assignments all happen as it ends. A node keeps its value until its block runs again, and may be
/// used wherever that block is sure to have run.
struct Block {
    RegionId region = 0;
    Nodes nodes;  ///< ascending
    std::vector<Assignment> assignments;
};

/// Steps that run in order, and then an ending. This is how statements become regions:
///
///     if c { A } else { B }     Scope{ Branch{ {A, Leave the scope}, {B, Leave the scope} } }
///     while c { A }             Scope{ Loop{ c, Branch{ {A, Leave the loop}, {Leave the scope} } }
///     }
///
/// A `for` is a `while` that carries its counter. `break`, `continue` and an early `return` each
/// leave a scope.
struct Region {
    /// Runs its body. The next step is a block.
    struct Scope {
        RegionId body;
    };
    using Step = std::variant<BlockId, Scope>;

    /// Ends the program. While a program is being built, it also stands for an ending to come.
    struct Finish {};
    /// Runs one side, by a host `bool`. Both sides start with a block.
    struct Branch {
        SlotId condition;
        RegionId yes, no;
    };
    /// Runs its body, which starts with a block, again each time that the body is left.
    struct Loop {
        RegionId body;
        /// The slots that one pass hands on to the next. A pass reads no other slot that an earlier
        /// pass assigned.
        std::vector<SlotId> carried;
        BlockId entry;  ///< runs just before the first pass, and assigns none of those slots
    };
    /// Leaves the body of a Scope or a Loop that this region lies in.
    struct Leave {
        RegionId body;
    };
    using Ending = std::variant<Finish, Branch, Loop, Leave>;

    std::optional<RegionId> parent;
    std::vector<Step> steps;
    Ending ending;

    template <typename Kind>
    [[nodiscard]] const Kind* ends_with() const {
        return std::get_if<Kind>(&ending);
    }
    /// The regions that lie directly in this one, in order.
    [[nodiscard]] std::vector<RegionId> children() const;
};

/// What the checker makes: one graph, whose nodes each belong to a block.
struct Program {
    Graph graph;
    std::vector<BlockId> block_of;  ///< for each node
    std::vector<Block> blocks;
    std::vector<Region> regions;  ///< the first holds all others, and starts with the first block
    std::vector<Slot> slots;
    std::vector<SlotId> arguments;
    std::vector<SlotId> results;
    Sites sites;

    /// Whether `inner` is `outer`, or lies somewhere within it.
    [[nodiscard]] bool is_within(RegionId inner, RegionId outer) const;
    /// The region and all within it, each before its children.
    [[nodiscard]] std::vector<RegionId> nest_of(RegionId outer) const;
    /// The loop whose body the region is, or null.
    [[nodiscard]] const Region::Loop* loop_of(RegionId body) const;
};

/// Where control goes after a segment: nowhere, to `next`, or by a host `bool` slot.
struct Exit {
    std::optional<BlockId> next;
    std::optional<SlotId> condition;
    BlockId otherwise = 0;  ///< taken in place of `next` when `condition` is false
};

/// A block cut loose, which is the unit of planning: its graph refers to no other.
struct Segment {
    struct Input {
        SlotId slot;
        bool last_use = false;  ///< nothing reads the slot's present value after this segment
    };

    /// A value that only changes its slot. It is read and assigned together with the others.
    struct Move {
        Input from;
        SlotId to;
    };

    /// Of a segment that is all of a counted loop's work. Its plan may make several passes at once.
    struct Repetition {
        NodeId passes_left =
            0;                  ///< a host i64, with this pass. Only it and the count use the count
        std::size_t count = 0;  ///< the output that counts the passes, in steps of 1
        /// For each input, the output that it is in the next pass, or nothing if it stays.
        std::vector<std::optional<std::size_t>> successors;
    };

    Graph graph;  ///< `input` nodes index `inputs`, each at most once
    std::vector<Input> inputs;
    std::vector<Assignment> outputs;
    Exit exit;
    std::optional<Repetition> repetition;
    std::vector<Print> prints;  ///< in order, once the outputs are assigned
    std::vector<Move> moves;    ///< none until `take_out_moves`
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
