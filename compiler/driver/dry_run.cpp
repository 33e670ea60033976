#include "compiler/driver/dry_run.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/codegen/labels.hpp"
#include "compiler/codegen/print.hpp"
#include "compiler/plan/planner.hpp"

namespace gk::driver {
namespace {

/// Enough segments for a loop of 2,000 passes, and few enough to follow in a blink.
constexpr int most_followed = 4096;

/// What is known of the slots as a segment starts.
struct State {
    State(const ir::SegmentedProgram& program, std::span<const ir::InputFacts> arguments)
        : slots(program.slots.size()), is_guessed(program.slots.size()) {
        for (std::size_t i = 0; i < arguments.size(); ++i)
            slots[program.arguments[i]] = arguments[i];
    }

    [[nodiscard]] std::vector<ir::InputFacts> inputs_of(const ir::Segment& segment) const {
        std::vector<ir::InputFacts> inputs;
        for (const ir::Segment::Input& input : segment.inputs) inputs.push_back(slots[input.slot]);
        return inputs;
    }

    [[nodiscard]] bool guesses_for(const ir::Segment& segment) const {
        return std::ranges::any_of(segment.inputs,
                                   [&](const auto& input) { return is_guessed[input.slot]; });
    }

    /// Throws the script errors of the segment's sizes.
    void pass_through(const ir::SegmentedProgram& program, const ir::Segment& segment,
                      std::int64_t guess, bool is_generic = false) {
        const bool had_guesses = guesses_for(segment);
        const std::vector<ir::InputFacts> outputs =
            plan::infer_outputs(program, segment, inputs_of(segment), is_generic);
        std::vector<std::pair<ir::InputFacts, bool>> moved;
        for (const auto& [from, to] : segment.moves)
            moved.emplace_back(slots[from.slot], is_guessed[from.slot]);
        for (std::size_t i = 0; i < moved.size(); ++i) {
            slots[segment.moves[i].to] = moved[i].first;
            is_guessed[segment.moves[i].to] = moved[i].second;
        }
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const auto [slot, node] = segment.outputs[i];
            const bool is_read_back = program.slots[slot].host && !segment.graph[node].host;
            slots[slot] = outputs[i];
            if (is_read_back) slots[slot].bits = guess;
            is_guessed[slot] = had_guesses || is_read_back;
        }
    }

    std::vector<ir::InputFacts> slots;
    std::vector<bool> is_guessed;
};

class DryRun {
public:
    DryRun(PlannedCall& planned, const plan::DeviceLimits& limits, std::int64_t guess)
        : planned_(planned), program_(planned.program), limits_(limits), guess_(guess) {}

    /// Goes the way that a real run would, for as long as that is known.
    void follow(State state) {
        std::vector<std::int64_t> runs(program_.segments.size());
        ir::BlockId block = 0;
        for (int followed = 0; followed < most_followed; ++followed) {
            const ir::Segment& segment = program_.segments[block];
            if (!visit(block, state, !state.guesses_for(segment))) return;
            ++runs[block];
            const ir::Exit& exit = segment.exit;
            if (!exit.next) {
                planned_.runs = std::move(runs);
                return;
            }
            const bool is_unknown = exit.condition && state.is_guessed[*exit.condition];
            if (exit.condition && (runs[block] == 1 || is_unknown)) leave_for_later(exit, state);
            if (is_unknown) return;
            const bool is_false = exit.condition && state.slots[*exit.condition].bits == 0;
            block = is_false ? exit.otherwise : *exit.next;
        }
        pending_.emplace_back(block, std::move(state));
    }

    /// Plans each segment that `follow` did not reach.
    void explore() {
        while (!pending_.empty()) {
            auto [block, state] = std::move(pending_.back());
            pending_.pop_back();
            if (!planned_.parts.contains(block) && visit(block, state, false))
                leave_for_later(program_.segments[block].exit, state);
        }
    }

private:
    void leave_for_later(const ir::Exit& exit, const State& state) {
        if (exit.condition) pending_.emplace_back(exit.otherwise, state);
        if (exit.next) pending_.emplace_back(*exit.next, state);
    }

    /// Takes the state through a segment, and plans that if it has no plan yet. False if it fails.
    bool visit(ir::BlockId block, State& state, bool is_sure) {
        const ir::Segment& segment = program_.segments[block];
        try {
            if (!planned_.parts.contains(block)) {
                const std::vector<ir::InputFacts> inputs = state.inputs_of(segment);
                PlannedCall::Part part{
                    plan::make_plan(program_, segment, inputs, limits_), {}, !is_sure, inputs};
                part.values = part.plan.tape.initial_values();
                part.plan.tape.replay(inputs, part.values);
                planned_.parts.emplace(block, std::move(part));
                planned_.failures.erase(block);
            }
            state.pass_through(program_, segment, guess_, limits_.is_generic);
            return true;
        } catch (const dsl::ScriptError& error) {
            if (is_sure) planned_.sure_failure = error.diagnostic();
            if (!planned_.parts.contains(block))
                planned_.failures.emplace(block, error.diagnostic());
            return false;
        }
    }

    PlannedCall& planned_;
    const ir::SegmentedProgram& program_;
    const plan::DeviceLimits& limits_;
    std::int64_t guess_;
    std::vector<std::pair<ir::BlockId, State>> pending_;
};

}  // namespace

PlannedCall dry_run(ir::SegmentedProgram program, std::span<const ir::InputFacts> arguments,
                    const plan::DeviceLimits& limits, std::int64_t guess) {
    PlannedCall planned{std::move(program)};
    DryRun run(planned, limits, guess);
    run.follow(State(planned.program, arguments));
    run.explore();
    return planned;
}

PlannedCall plan_program(const ir::Program& checked, std::span<const ir::InputFacts> arguments,
                         const plan::DeviceLimits& limits) {
    PlannedCall planned = dry_run(run_passes(checked), arguments, limits);
    if (planned.sure_failure) throw dsl::ScriptError(*planned.sure_failure);
    return planned;
}

PlannedCall plan_call(const check::Module& module, const std::string& definition,
                      Examples arguments, ir::MathMode math, const plan::DeviceLimits& limits) {
    if (const dsl::Definition* found = module.find(definition))
        std::ranges::move(annotated_examples(*found, arguments), std::back_inserter(arguments));
    return plan_program(check_call(module, definition, arguments, math).program,
                        slots_of(arguments), limits);
}

std::vector<Example> describe_results(const check::Checked& checked,
                                      std::span<const ir::InputFacts> arguments) {
    const ir::SegmentedProgram program = run_passes(checked.program);
    State state(program, arguments);
    state.pass_through(program, program.segments[0], 1);
    std::vector<Example> results;
    auto slot = program.results.begin();
    for (const check::Description& description : checked.results) {
        Example& result = results.emplace_back(Example{description});
        while (program.segments.size() == 1 && result.slots.size() < description.slot_count())
            result.slots.push_back(state.slots[*slot++]);
    }
    return results;
}

std::vector<std::string> sources_of(const PlannedCall& planned) {
    std::vector<std::string> sources;
    for (const auto& entry : planned.parts)
        std::ranges::move(codegen::print(entry.second.plan), std::back_inserter(sources));
    return sources;
}

std::vector<std::string> labelled_sources_of(const PlannedCall& planned,
                                             const plan::DeviceLimits& limits) {
    std::vector<std::string> sources;
    for (const auto& entry : planned.parts) {
        std::ranges::move(codegen::print_labelled(entry.second.plan, planned.program.sites, limits),
                          std::back_inserter(sources));
    }
    return sources;
}

}  // namespace gk::driver
