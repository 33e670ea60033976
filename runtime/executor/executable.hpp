// A program, where its plans come from, and the plans that one executor has loaded for it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/executable/plan.hpp"
#include "runtime/executable/program.hpp"
#include "runtime/executor/datum.hpp"
#include "runtime/executor/guesses.hpp"
#include "runtime/executor/warm_tape.hpp"

namespace gk::runtime {

struct ReadyPlan {
    executable::Plan plan;
    std::vector<std::shared_ptr<const device::Kernel>> kernels;
};

/// Gives the plans of one program: a compiler makes them, and a `gk build` folder holds them.
/// Several threads may ask at once.
class PlanSource {
public:
    struct Request {
        executable::SegmentId segment;
        std::span<const ir::InputFacts> inputs;
        device::Device& device;
        const StopSignal& stop;
    };

    virtual ~PlanSource() = default;

    /// A plan whose guards admit the inputs. Throws a script error if the segment fails for them,
    /// and device::Unavailable if that would take a compiler and there is none.
    [[nodiscard]] virtual ReadyPlan plan_for(const Request& request) const = 0;
    /// The sizes of the first segment's outputs, if it can tell them. It loads no kernel.
    [[nodiscard]] virtual std::optional<std::vector<ir::InputFacts>> first_outputs(
        std::span<const ir::InputFacts> inputs) const = 0;
};

/// The sizes of each of a plan's results, for those values of its tape.
std::vector<ir::InputFacts> result_sizes(const executable::Plan& plan,
                                         std::span<const std::uint64_t> values);

struct LoadedPlan {
    executable::Plan plan;
    std::shared_ptr<const executable::Program> program;
    std::vector<std::uint64_t> values;  ///< of the tape, for the present call
    std::vector<std::shared_ptr<const device::Kernel>> kernels;
    std::vector<Datum> tables;  ///< by buffer; empty for the other kinds
    WarmTape tape{plan.tape};

    /// If so, `values` are those for the inputs.
    bool admits(std::span<const ir::InputFacts> inputs) {
        return tape.replay(plan.tape, inputs, values);
    }
    [[nodiscard]] std::uint64_t bytes_of(executable::BufferId id) const {
        return values[plan.buffers[id].elements] * size_of(plan.buffers[id].dtype);
    }
    [[nodiscard]] std::uint64_t bytes_moved(const executable::Launch& launch) const {
        std::uint64_t bytes = 0;
        for (const auto& [elements, dtype] : launch.transfers)
            bytes += values[elements] * size_of(dtype);
        return bytes;
    }
};

/// One that has not run yet may be copied, so that each executor has its own.
struct Executable {
    Executable(executable::Program to_run, std::shared_ptr<const PlanSource> source)
        : program(std::make_shared<executable::Program>(std::move(to_run))),
          source(std::move(source)),
          plans(program->segments.size()),
          habits(program->slots.size()) {}

    std::shared_ptr<const executable::Program> program;
    std::shared_ptr<const PlanSource> source;
    /// By segment, the latest used first.
    std::vector<std::vector<std::shared_ptr<LoadedPlan>>> plans;
    std::vector<Habit> habits;  ///< by slot
    Replays replays;
};

}  // namespace gk::runtime
