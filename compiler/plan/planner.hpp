// Segment to plan: sizes, fusion, schedules and buffers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/plan.hpp"
#include "support/stop_signal.hpp"

namespace gk::plan {

/// Plans `segment` for these inputs, with guards that admit all others for which the plan is right.
/// An output is a host scalar exactly when its node and its slot are both host. Throws a script
/// error for shapes that disagree and for a `require` that fails.
Plan make_plan(const ir::SegmentedProgram& program, const ir::Segment& segment,
               std::span<const ir::InputFacts> inputs, const DeviceLimits& limits,
               const StopSignal& stop = {});

/// The fusion groups of that plan, for one pass of the segment.
std::string list_fusion(const ir::SegmentedProgram& program, const ir::Segment& segment,
                        std::span<const ir::InputFacts> inputs, const DeviceLimits& limits);

/// The shape of each output, with the same errors and no more planning. Where an output is a host
/// scalar, its bits.
std::vector<ir::InputFacts> infer_outputs(const ir::SegmentedProgram& program,
                                          const ir::Segment& segment,
                                          std::span<const ir::InputFacts> inputs,
                                          bool is_generic = false);

}  // namespace gk::plan
