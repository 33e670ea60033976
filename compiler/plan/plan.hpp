// A plan: how one segment runs for all the inputs that pass its guards. It is plain data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/fourier_kind.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/program/routine.hpp"

namespace gk::plan {

struct Buffer {
    enum class Kind : std::uint8_t {
        input,      ///< the segment's input number `input`
        table,      ///< `contents`, uploaded once for the plan's life
        tile,       ///< lies in each block's shared memory
        allocated,  ///< lives from its Allocate step to its Release step, or on as a result
    };

    Kind kind = Kind::allocated;
    ir::DType dtype = ir::DType::u8;  ///< real: each part of a complex number is an element
    ir::ExprId elements = 0;
    std::uint32_t input = 0;
    std::vector<std::byte> contents;
    ir::SiteId site = ir::no_site;  ///< to blame when memory runs out
    /// The inputs whose very memory it may be, index for index: each is last read as this is
    /// written.
    std::vector<std::uint32_t> may_replace;
    /// It stands for the part of that other buffer which a block holds in its shared memory.
    std::optional<ir::BufferId> staged_from;
};

/// One 8-byte slot of the struct that a launch receives, with its value in the first bytes.
struct Argument {
    enum class Kind : std::uint8_t {
        scalar,        ///< the ExprId `id`
        buffer,        ///< the address of the BufferId `id`
        counters,      ///< the address of the stream's counters
        fault_record,  ///< the address of the run's executable::FaultRecord
        fault_tag,     ///< a number above 0, by which the executor will know this plan's sites
        first_block,   ///< where more blocks than a grid holds are launched in turns: this turn's
    };

    Kind kind = Kind::scalar;
    std::uint32_t id = 0;
    ir::DType dtype = ir::DType::i64;  ///< of the scalar, or of the buffer's elements
    bool written = false;
};

/// Elements that a launch reads from the device's memory, or writes to it.
struct Transfer {
    ir::ExprId elements = 0;
    ir::DType dtype = ir::DType::u8;
    bool is_written = false;
};

struct Launch {
    program::Routine routine;
    std::vector<Argument> arguments;
    ir::ExprId blocks = 0;  ///< CUDA blocks or CPU tasks; at least 1
    int threads = 1;
    /// The arguments are more than a launch takes, so it gets their address in device memory.
    bool indirect = false;
    /// An elementwise launch in which work that overhangs the array has no effect.
    bool is_flat = false;
    /// A row stays in registers from one pass over it to the next.
    bool keeps_rows = false;
    std::size_t folds = 0;  ///< of the kernel that it was made from

    // For people: what `gk emit --stage plan` shows.
    std::vector<ir::SiteId> sites;  ///< of the work fused into it
    std::string layout;             ///< the schedule's name, then after ": " its numbers
    std::string reason;             ///< why its results are stored
    std::vector<Transfer> transfers;
};

struct Allocate {
    ir::BufferId buffer;  ///< aligned to 16 bytes or more; it may have no elements
};

struct Release {
    ir::BufferId buffer;
};

/// Sets every element to a host scalar of the buffer's type: zero, unless there is just one
/// element.
struct Fill {
    ir::BufferId buffer;
    std::optional<ir::ExprId> value;
};

/// Has a library transform dense rows. FourierKind::to_real spoils its source.
struct Fourier {
    ir::FourierKind kind{};
    ir::BufferId source = 0;
    ir::BufferId target = 0;
    ir::ExprId length = 0;
    ir::ExprId rows = 0;
    ir::SiteId site = ir::no_site;
};

using Step = std::variant<Allocate, Release, Fill, Fourier, Launch>;

/// One output of the segment. Several may name one buffer.
struct Result {
    /// Absent for a host scalar. An input that is passed on keeps its strides, and may lose
    /// rows at its end. All else is
    /// dense and row-major. A table is shared with the plan, so it never counts as expiring.
    std::optional<ir::BufferId> buffer;
    ir::ExprId scalar = 0;
    std::vector<ir::ExprId> shape;
};

struct FaultSite {
    /// A GPU's `loop` reports nothing, but ends when the host writes all ones into the record.
    enum class Kind : std::uint8_t { index, assertion, loop };

    Kind kind = Kind::index;
    ir::SiteId site = ir::no_site;
    std::string text;  ///< the node's
};

struct Plan {
    ir::Tape tape;
    std::vector<Buffer> buffers;
    std::vector<Step> steps;
    std::vector<Result> results;
    std::vector<FaultSite> fault_sites;  ///< empty when no launch can report a fault

    [[nodiscard]] bool has_stoppable_loop() const {
        return std::ranges::count(fault_sites, FaultSite::Kind::loop, &FaultSite::kind) > 0;
    }
};

/// Can take back the buffers and steps that a plan gets from here on.
class PlanMark {
public:
    explicit PlanMark(Plan& plan)
        : plan_(plan), buffers_(plan.buffers.size()), steps_(plan.steps.size()) {}

    void take_back() const {
        plan_.buffers.resize(buffers_);
        plan_.steps.resize(steps_);
    }

private:
    Plan& plan_;
    std::size_t buffers_, steps_;
};

/// The bytes that a launch moves, for those values of the tape.
struct Traffic {
    std::uint64_t read = 0;
    std::uint64_t written = 0;
};

inline Traffic traffic(const Launch& launch, std::span<const std::uint64_t> values) {
    Traffic bytes;
    for (const auto& [elements, dtype, is_written] : launch.transfers)
        (is_written ? bytes.written : bytes.read) += values[elements] * size_of(dtype);
    return bytes;
}

}  // namespace gk::plan
