// A plan as the runtime knows it: how one segment runs, for all the inputs that pass its guards.
//
// It holds no kernel, only how to launch one. Stored kernels rely on what this file says of their
// arguments, so a kind may be added here, but none may change its meaning.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/fourier_kind.hpp"
#include "compiler/ir/site.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::executable {

using BufferId = std::uint32_t;

struct Buffer {
    enum class Kind : std::uint8_t {
        input,      ///< the segment's input number `input`
        table,      ///< `contents`, uploaded once for the plan's life
        allocated,  ///< lives from its Allocate step to its Release step, or on as a result
    };

    Kind kind = Kind::allocated;
    ir::DType dtype = ir::DType::u8;
    ir::ExprId elements = 0;
    std::uint32_t input = 0;
    std::vector<std::byte> contents;
    ir::SiteId site = ir::no_site;  ///< to blame when memory runs out
    /// The inputs whose very memory it may be, index for index.
    std::vector<std::uint32_t> may_replace;
};

/// What a kernel writes for the first fault in a run of its plan.
struct FaultRecord {
    /// The host writes this, to tell long loops to end.
    static constexpr std::uint64_t stop_tag = ~std::uint64_t{0};

    std::uint64_t tag = 0;  ///< the launch's fault tag plus the number of the site; 0 for no fault
    std::int64_t index = 0;
    std::int64_t size = 0;
};

/// Eight bytes of the struct that a kernel receives, with the value in the first of them.
struct Argument {
    enum class Kind : std::uint8_t {
        scalar,        ///< the expression `id` of the tape
        buffer,        ///< the address of the buffer `id`
        counters,      ///< the address of 4,096 zeroed 32-bit counters, which it leaves zero
        fault_record,  ///< the address of the run's FaultRecord
        fault_tag,     ///< a number above 0
        first_block,   ///< where more blocks than a grid holds are launched in turns: this turn's
    };

    Kind kind = Kind::scalar;
    std::uint32_t id = 0;
    bool written = false;  ///< of a buffer
};

/// Elements that a launch reads from the device's memory, or writes to it.
struct Transfer {
    ir::ExprId elements = 0;
    ir::DType dtype = ir::DType::u8;
};

/// Runs a kernel. The n-th launch among a plan's steps runs the plan's n-th kernel.
struct Launch {
    std::vector<Argument> arguments;
    ir::ExprId blocks = 0;  ///< CUDA blocks or CPU tasks
    int threads = 1;
    int shared_bytes = 0;  ///< that each block gets, beyond what its code declares
    /// The arguments are more than a launch takes, so it gets their address in device memory.
    bool indirect = false;

    // For people: what a profile shows.
    std::vector<ir::SiteId> sites;  ///< of the work fused into it
    std::string layout;             ///< the schedule's name, then after ": " its numbers
    std::vector<Transfer> transfers;
};

struct Allocate {
    BufferId buffer = 0;  ///< aligned to 16 bytes or more; it may have no elements
};

struct Release {
    BufferId buffer = 0;
};

/// Clears a buffer, or sets its only element to `value`.
struct Fill {
    BufferId buffer = 0;
    std::optional<ir::ExprId> value;
};

/// Has the device's library transform dense rows, whose floats have the buffers' type.
/// FourierKind::to_real may spoil its source.
struct Fourier {
    ir::FourierKind kind{};
    BufferId source = 0;
    BufferId target = 0;
    ir::ExprId length = 0;
    ir::ExprId rows = 0;
    ir::SiteId site = ir::no_site;
};

using Step = std::variant<Allocate, Release, Fill, Fourier, Launch>;

/// One output of the segment. Several may name one buffer.
struct Result {
    /// Absent for a host scalar. An input that is passed on keeps its strides, and may lose
    /// rows at its end. All else is
    /// dense and row-major.
    std::optional<BufferId> buffer;
    ir::ExprId scalar = 0;
    std::vector<ir::ExprId> shape;
};

struct FaultSite {
    /// A GPU's `loop` reports nothing, but ends when the host writes `stop_tag` into the record.
    enum class Kind : std::uint8_t { index, assertion, loop };

    Kind kind = Kind::index;
    ir::SiteId site = ir::no_site;
    std::string text;  ///< an assertion's message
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

}  // namespace gk::executable
