// A program as the runtime knows it: segments of work, joined by control flow on the host.
//
// It holds no graph. What a segment computes is known only to the plans that are made for it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/dtype.hpp"
#include "compiler/ir/print.hpp"
#include "compiler/ir/site.hpp"

namespace gk::executable {

using SlotId = std::uint32_t;
using SegmentId = std::uint32_t;

/// Holds one value on its way into the program, between segments, or out of the program.
struct Slot {
    ir::DType dtype = ir::DType::i64;
    int rank = 0;
    /// A scalar held on the host. Filling it from a buffer waits for the device.
    bool host = false;
};

struct Segment {
    struct Input {
        SlotId slot = 0;
        bool last_use = false;  ///< nothing reads the slot's present value after this segment
    };

    /// Hands a value on, without the plan. It is read before any output is assigned.
    struct Move {
        Input from;
        SlotId to = 0;
    };

    std::vector<Input> inputs;
    std::vector<SlotId> outputs;      ///< one for each result of a plan
    std::optional<SegmentId> next;    ///< without it, the program ends here
    std::optional<SlotId> condition;  ///< a host `bool`
    SegmentId otherwise = 0;          ///< taken in place of `next` when `condition` is false
    std::vector<ir::Print> prints;    ///< of some of its outputs. A folder holds none
    std::vector<Move> moves;
};

struct Program {
    std::vector<Segment> segments;  ///< control starts in the first
    std::vector<Slot> slots;
    std::vector<SlotId> arguments;
    std::vector<SlotId> results;
    /// Running it waits for the device, to learn a size or a condition.
    bool reads_back = false;
    ir::Sites sites;  ///< the places in scripts that its plans refer to
};

}  // namespace gk::executable
