// The compiler from end to end. It needs no device, and runs nothing.
//
// It has three stages, because each needs to know more than the one before:
//   1. `check_call` needs the arguments' types and ranks.
//   2. `run_passes` needs nothing more. It ends by cutting the program at host control flow.
//   3. `compile_segment` needs the sizes of a segment's inputs, so it waits until control gets
//   there.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/check.hpp"
#include "compiler/driver/examples.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/plan.hpp"
#include "support/stop_signal.hpp"

namespace gk::driver {

/// Of the arguments, only numbers need their slots. `outputs` are as for `check::check_call`.
check::Checked check_call(const check::Module& module, const std::string& definition,
                          const Examples& arguments, ir::MathMode math,
                          std::span<const ir::DType> outputs = {},
                          std::function<bool()> should_stop = {});

ir::SegmentedProgram run_passes(const ir::Program& checked);

struct CompiledSegment {
    plan::Plan plan;
    std::vector<std::string> sources;  ///< of each launch, in order
};

/// Throws a script error for shapes that disagree, and for a requirement that fails.
CompiledSegment compile_segment(const ir::SegmentedProgram& program, ir::BlockId block,
                                std::span<const ir::InputFacts> inputs,
                                const plan::DeviceLimits& limits, const StopSignal& stop = {});

}  // namespace gk::driver
