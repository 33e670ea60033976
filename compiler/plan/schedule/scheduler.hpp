// Chooses how a kernel runs, from the device's limits and guarded facts about sizes alone.
#pragma once

#include <set>
#include <string_view>

#include "compiler/ir/kernel_builder.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/plan.hpp"

namespace gk::plan {

struct Target {
    ir::Tracer& tracer;
    const DeviceLimits& limits;
    Plan& plan;  ///< gets the launch's scratch buffers, and the steps that prepare them

    /// Bytes that live for one launch.
    [[nodiscard]] ir::BufferId scratch(ir::Size bytes, bool zeroed = false) const;
    [[nodiscard]] ir::Size points(std::span<const ir::Axis> axes) const {
        return product(tracer, extents_of(tracer, axes));
    }
    /// Work this small is over before a tuned kernel would have compiled, so all sizes share a
    /// plain one.
    [[nodiscard]] bool is_small(const ir::Kernel& kernel) const;
};

Launch schedule(const ir::Kernel& kernel, const Target& target);

/// Whether a strategy for products takes the kernel.
bool multiplies_tiles(const ir::Kernel& kernel, const Target& target);

/// The names that the strategies of that kind of device give their layouts.
std::set<std::string_view> layout_names(DeviceLimits::Kind kind);

/// Fills in the arguments that the kernel and `more` use, after any that the launch has.
void pass_operands(Launch& launch, const ir::Kernel& kernel, const Target& target, ir::Values more);

/// A constant or an argument, as the host scalar that it is.
ir::Size size_of_value(const ir::Kernel& kernel, ir::ValueId id, ir::Tracer& tracer);

/// The size of a C++ struct of the states of those folds, or a little more.
std::int64_t state_bytes(const ir::Kernel& kernel);

}  // namespace gk::plan
