// Checking and planning without a device.
#pragma once

#include <map>

#include "compiler/check/check.hpp"
#include "compiler/plan/device_limits.hpp"
#include "runtime/session/value.hpp"

namespace gk::runtime {

/// The script's errors that show without running it or reading its data, and that do not follow
/// from each other. If it has syntax errors, only those.
std::vector<dsl::Diagnostic> check_script(const dsl::SourcePtr& source, ir::MathMode math);

/// The arguments, and a described array for each annotated parameter that needs one.
std::vector<std::pair<std::string, Value>> with_annotated_arguments(
    const dsl::Definition& definition, std::vector<std::pair<std::string, Value>> arguments);

/// Checks a call for its arguments' descriptions. Only numbers need their slots.
check::Checked check_call(const check::Module& module, const std::string& definition,
                          const std::vector<std::pair<std::string, Value>>& arguments,
                          ir::MathMode math, std::span<const ir::DType> outputs = {},
                          std::function<bool()> should_stop = {});

struct PlannedCall {
    struct Part {
        plan::Plan plan;
        std::vector<std::uint64_t> values;  ///< of its tape, for these arguments
    };

    ir::SegmentedProgram program;
    std::map<ir::BlockId, Part> parts;
};

/// The plans in words, or the source of each launch.
std::string explain(const PlannedCall& planned);
std::vector<std::string> sources_of(const PlannedCall& planned);

/// Plans each segment of a call once. Arrays need only their facts, and a parameter that is left
/// out gets them from its annotation. An integer that would come from the device is taken to be 1.
PlannedCall plan_call(const check::Module& module, const std::string& definition,
                      std::vector<std::pair<std::string, Value>> arguments, ir::MathMode math,
                      const plan::DeviceLimits& limits);

/// The same for any checked program.
PlannedCall plan_program(const check::Checked& checked, std::span<const Datum> arguments,
                         const plan::DeviceLimits& limits);
/// The program's results without their elements, or with no slots where sizes depend on elements.
std::vector<Value> describe_results(const check::Checked& checked,
                                    std::span<const Datum> arguments);

}  // namespace gk::runtime
