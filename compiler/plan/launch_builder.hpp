// What every device's scheduler needs to turn a kernel into steps of a plan.
#pragma once

#include <vector>

#include "compiler/ir/tracer.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/plan.hpp"

namespace gk::plan {

/// Collects one launch's scratch memory and arguments.
class LaunchBuilder {
public:
    LaunchBuilder(ir::Tracer& tracer, const DeviceLimits& limits, std::vector<Buffer>& buffers)
        : tracer_(tracer), limits_(limits), buffers_(buffers) {}

    [[nodiscard]] ir::Tracer& tracer() const { return tracer_; }
    [[nodiscard]] const DeviceLimits& limits() const { return limits_; }
    [[nodiscard]] const Buffer& buffer(ir::BufferId id) const { return buffers_[id]; }

    /// Bytes that live for this launch alone.
    ir::BufferId scratch(ir::Size bytes, bool zeroed = false);
    /// Makes a size of the schedule's an argument, of this type, and returns its expression.
    ir::ExprId pass(ir::Size value, ir::DType dtype);
    void pass_counters();
    /// Passes all the scalars and buffers that the kernel's values and sinks use, and the fault
    /// record if it can report one. Extents are the schedule's to pass.
    void pass_operands(const ir::Kernel& kernel);

    /// The launch with its arguments filled in, after the steps that prepare its scratch.
    [[nodiscard]] std::vector<Step> finish(Launch launch) &&;

private:
    void add(Argument argument);

    ir::Tracer& tracer_;
    const DeviceLimits& limits_;
    std::vector<Buffer>& buffers_;
    std::vector<Argument> arguments_;
    std::vector<Step> preparation_;
};

}  // namespace gk::plan
