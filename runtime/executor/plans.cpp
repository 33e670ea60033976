// Finds the plan for a segment's inputs: among those that are loaded, or else at their source.
#include <algorithm>
#include <stdexcept>

#include "runtime/executor/executor.hpp"

namespace gk::runtime {
namespace {

using executable::Buffer;

/// A segment that keeps meeting new sizes forgets its least recent plans.
constexpr std::size_t max_plans = 64;

void write_sizes(const executable::Result& result, std::span<const std::uint64_t> values,
                 ir::InputFacts& facts) {
    std::ranges::transform(result.shape, facts.sizes.begin(),
                           [&](ir::ExprId size) { return values[size]; });
}

}  // namespace

std::vector<ir::InputFacts> result_sizes(const executable::Plan& plan,
                                         std::span<const std::uint64_t> values) {
    std::vector<ir::InputFacts> all;
    for (const executable::Result& result : plan.results)
        write_sizes(result, values, all.emplace_back());
    return all;
}

/// Tables come from the side stream, for this one may be in a capture, or be gone before they are.
void Executor::upload_tables(LoadedPlan& loaded) {
    device::Stream& side = device_->side_stream();
    for (const Buffer& buffer : loaded.plan.buffers) {
        Datum& table = loaded.tables.emplace_back();
        if (buffer.kind != Buffer::Kind::table) continue;
        table.memory = std::make_shared<Allocation>(side, buffer.contents.size(), *usage_);
        table.facts.address = reinterpret_cast<std::uint64_t>(table.memory->data());
        side.upload(table.data(), buffer.contents.data(), buffer.contents.size());
        side.synchronize();
    }
}

std::shared_ptr<LoadedPlan> Executor::load_plan(const Executable& executable,
                                                executable::SegmentId segment_id) {
    ReadyPlan ready = executable.source->plan_for({segment_id, facts_, *device_, *stop_});
    std::vector<std::uint64_t> values = ready.plan.tape.initial_values();
    if (!ready.plan.tape.replay(facts_, values))
        throw std::logic_error("a plan's guards refuse the inputs that it was made for");
    auto loaded = std::make_shared<LoadedPlan>(LoadedPlan{
        std::move(ready.plan), executable.program, std::move(values), std::move(ready.kernels)});
    upload_tables(*loaded);
    return loaded;
}

const std::shared_ptr<LoadedPlan>* Executor::loaded_plan_for(Executable& executable,
                                                             executable::SegmentId segment_id) {
    std::vector<std::shared_ptr<LoadedPlan>>& plans = executable.plans[segment_id];
    const auto found =
        std::ranges::find_if(plans, [&](const auto& loaded) { return loaded->admits(facts_); });
    if (found == plans.end()) return nullptr;
    std::rotate(plans.begin(), found, found + 1);
    return plans.data();
}

const std::shared_ptr<LoadedPlan>& Executor::plan_for(Executable& executable,
                                                      executable::SegmentId segment_id) {
    if (const auto* loaded = loaded_plan_for(executable, segment_id)) return *loaded;
    std::vector<std::shared_ptr<LoadedPlan>>& plans = executable.plans[segment_id];
    if (plans.size() >= max_plans) plans.pop_back();
    // A failed check in earlier work comes first, and may be why these sizes are wrong.
    report_faults();
    return *plans.insert(plans.begin(), load_plan(executable, segment_id));
}

std::optional<std::span<const ir::InputFacts>> Executor::known_results(
    Executable& executable, std::span<const Datum> arguments) {
    const executable::Program& program = *executable.program;
    if (program.segments.size() > 1 || !program.segments[0].prints.empty()) return std::nullopt;
    const executable::Segment& segment = program.segments[0];
    const auto place_in = [](const std::vector<executable::SlotId>& slots,
                             executable::SlotId slot) {
        return std::ranges::find(slots, slot) - slots.begin();
    };
    facts_.clear();
    for (const executable::Segment::Input& input : segment.inputs)
        facts_.push_back(arguments[place_in(program.arguments, input.slot)].facts);
    const auto& plans = executable.plans[0];
    const auto found =
        std::ranges::find_if(plans, [&](const auto& loaded) { return loaded->admits(facts_); });
    std::optional<std::vector<ir::InputFacts>> inferred;
    if (found == plans.end()) {
        inferred = executable.source->first_outputs(facts_);
        if (!inferred) return std::nullopt;
    }
    facts_.resize(program.results.size());
    for (std::size_t i = 0; i < segment.outputs.size(); ++i) {
        ir::InputFacts& result = facts_[place_in(program.results, segment.outputs[i])];
        if (inferred) {
            result = (*inferred)[i];
        } else {
            write_sizes((*found)->plan.results[i], (*found)->values, result);
        }
    }
    return facts_;
}

}  // namespace gk::runtime
