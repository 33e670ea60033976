// Plans a whole call ahead of time, from examples of its arguments, and runs nothing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/driver/pipeline.hpp"
#include "dsl/diagnostic.hpp"

namespace gk::driver {

/// A dry run follows the host's control flow for as long as it knows the conditions. Then it plans
/// the segments that it has not reached, with the sizes that it knew last.
struct PlannedCall {
    /// A segment's plan, for the sizes that it first has.
    struct Part {
        plan::Plan plan;
        std::vector<std::uint64_t> values;  ///< of its tape
        bool is_guessed = false;            ///< a real run may get there with other sizes
        std::vector<ir::InputFacts> inputs;
    };

    ir::SegmentedProgram program;
    std::map<ir::BlockId, Part> parts;
    /// Why a segment has no part. Those that only such a segment leads to have neither.
    std::map<ir::BlockId, dsl::Diagnostic> failures;
    /// The error that a real run would end in, if that is known.
    std::optional<dsl::Diagnostic> sure_failure;
    /// How often each segment runs. Empty unless control flow was followed to its end.
    std::vector<std::int64_t> runs;
};

/// `guess` stands in for each integer that would be read from the device.
PlannedCall dry_run(ir::SegmentedProgram program, std::span<const ir::InputFacts> arguments,
                    const plan::DeviceLimits& limits, std::int64_t guess = 1);

/// A dry run that throws its sure failure.
PlannedCall plan_program(const ir::Program& checked, std::span<const ir::InputFacts> arguments,
                         const plan::DeviceLimits& limits);
/// The same for a call. A parameter that is left out gets an example from its annotation.
PlannedCall plan_call(const check::Module& module, const std::string& definition,
                      Examples arguments, ir::MathMode math, const plan::DeviceLimits& limits);

/// The program's results, with no slots if their sizes depend on control flow or on elements.
std::vector<Example> describe_results(const check::Checked& checked,
                                      std::span<const ir::InputFacts> arguments);

/// The source of each launch.
std::vector<std::string> sources_of(const PlannedCall& planned);
/// The same as a compiler gets them, with their labels for a profiler.
std::vector<std::string> labelled_sources_of(const PlannedCall& planned,
                                             const plan::DeviceLimits& limits);

// explain.cpp

/// The plans in words, within the loops and branches that join them.
std::string explain(const PlannedCall& planned);
/// The statements of each launch.
std::string list_routines(const PlannedCall& planned);
/// The fusion groups of each segment. The limits are those that it was planned for.
std::string list_fusion(const PlannedCall& planned, const plan::DeviceLimits& limits);
/// A line for each segment that has no plan, which says why. They are comments of C++ and of PTX.
std::string omissions(const PlannedCall& planned);

}  // namespace gk::driver
