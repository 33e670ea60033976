// A kernel that is to run on a GPU, with the facts that strategies decide by.
#pragma once

#include <cstdint>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/cuda/hardware.hpp"
#include "compiler/plan/schedule/cuda/tuning.hpp"
#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan::cuda {

/// One call of Philox gives this many random numbers, so a thread should take that many neighbours.
inline constexpr int randoms_a_call = 4;

struct Work {
    /// Takes a kernel that `normalise` gave.
    Work(const ir::Kernel& kernel, const Target& target);

    const ir::Kernel& kernel;
    const Target& target;
    const DeviceLimits& limits;
    const Tuning& tuning;
    Accesses accesses;
    ir::Size rows;
    ir::Size length;           ///< of a row
    std::int64_t state_bytes;  ///< of a row's folds, even once they are widened
    int threads;               ///< in an ordinary block
    int most_points;           ///< that a thread may unroll

    [[nodiscard]] bool has_folds() const { return !kernel.folds.empty(); }
    [[nodiscard]] bool scans() const { return kernel.scans(); }
    [[nodiscard]] bool reduces() const { return has_folds() && !scans(); }
    /// Whether a reduction's result is needed by further work on the same row.
    [[nodiscard]] bool passes_again() const { return reduces() && accesses.passes > 1; }
    /// Whether it is a reduction in one pass, in which every load serves many rows.
    [[nodiscard]] bool shares_all_loads() const;
    [[nodiscard]] ir::Size extent(const ir::Axis& axis) const {
        return target.tracer.at(axis.extent);
    }
    /// How many neighbours along the axis fill a vector of the widest element that runs along it.
    [[nodiscard]] int vector_lanes(const ir::Axis& axis) const;
    /// The limit on a thread's points where they share a part of their work.
    [[nodiscard]] int most_sharing_points() const;
    /// How many ordinary blocks fill the device.
    [[nodiscard]] std::int64_t resident_blocks() const {
        return limits.processors * tuning.blocks.resident;
    }
};

// The threads of each kind of block. The last two take those of an ordinary one.
int ordinary_block(const DeviceLimits& limits);
int small_block(int threads, const DeviceLimits& limits);
int large_block(int threads, const DeviceLimits& limits);

/// The largest power of two up to `most` that divides the size.
int dividing_lanes(ir::Size size, int most);
/// The largest power of two up to `value`, and at least 1.
int floor_to_power(std::int64_t value);
/// The least power of two that is at least `value`, within those bounds. It records guards.
inline int power_for(ir::Size value, int least, int most) {
    return static_cast<int>(ir::size_class(value, least, most));
}
/// The value itself. It records a guard.
inline int pinned(ir::Size value) { return static_cast<int>(ir::pin(value)); }

}  // namespace gk::plan::cuda
