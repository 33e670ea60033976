#include "runtime/executor/executor.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "compiler/ir/origin.hpp"
#include "runtime/device/profiler.hpp"

namespace gk::runtime {

using executable::Buffer;

Datum Executor::allocate(std::size_t bytes) {
    Datum datum{{},
                recording != nullptr ? recording->allocate(bytes)
                : batch_ != nullptr  ? batch_->allocate(bytes)
                                     : std::make_shared<Allocation>(stream_, bytes, *usage_)};
    datum.facts.address = reinterpret_cast<std::uint64_t>(datum.memory->data());
    return datum;
}

Datum Executor::allocate(std::span<const std::int64_t> shape, ir::DType type) {
    Datum datum = allocate(dense_bytes(shape, type));
    datum.facts = dense_facts(shape, datum.facts.address);
    return datum;
}

Datum Executor::upload(const io::HostArray& array) {
    Datum datum = allocate(array.shape, array.dtype);
    stream_.upload(datum.data(), array.bytes.data(), array.bytes.size());
    return datum;
}

void Executor::download(const Datum& array, ir::DType type, std::int64_t first, std::int64_t count,
                        void* to) {
    await_loops();
    stream_.download(to, array.data() + first * size_of(type), count * size_of(type));
}

void Executor::make_moves(const executable::Segment& segment) {
    for (const auto& [from, to] : segment.moves) {
        if (from.last_use) {
            moved_.push_back(std::move(slots_[from.slot]));
        } else {
            moved_.push_back(slots_[from.slot]);
        }
    }
    for (std::size_t i = 0; i < moved_.size(); ++i)
        slots_[segment.moves[i].to] = std::move(moved_[i]);
    moved_.clear();
}

void Executor::take_results(Executable& executable, const LoadedPlan& loaded,
                            const executable::Segment& segment, std::optional<bool> answer) {
    const executable::Plan& plan = loaded.plan;
    make_moves(segment);
    for (std::size_t i = 0; i < plan.results.size(); ++i) {
        const executable::Result& result = plan.results[i];
        const executable::Slot& form = loaded.program->slots[segment.outputs[i]];
        Datum& output = slots_[segment.outputs[i]];
        if (!result.buffer) {
            output = {{.bits = loaded.values[result.scalar]}};
        } else if (form.host) {
            std::uint64_t element = answer.value_or(false) ? 1 : 0;
            if (!answer) {
                if (batch_ != nullptr) batch_->submit();
                download(buffers_[*result.buffer], form.dtype, 0, 1, &element);
                report_faults();
            }
            output = Datum::of(ir::Scalar::read(&element, form.dtype));
            if (form.dtype == ir::DType::boolean)
                executable.habits[segment.outputs[i]].note(output.facts.bits != 0);
        } else {
            output = buffers_[*result.buffer];
            std::ranges::transform(result.shape, output.facts.sizes.begin(),
                                   [&](ir::ExprId size) { return loaded.values[size]; });
            if (plan.buffers[*result.buffer].kind != Buffer::Kind::input)
                output.facts = dense_facts(std::span(output.facts.sizes).first(form.rank),
                                           output.facts.address);
        }
    }
    buffers_.clear();
}

void Executor::describe_inputs(const executable::Program& program,
                               const executable::Segment& segment) {
    facts_.clear();
    for (const auto& [slot, last_use] : segment.inputs) {
        const Datum& input = slots_[slot];
        const auto is_only_owner = [&] {
            const std::int64_t others = input.memory.use_count() - 1;
            return others == 0 || (others > 0 && guesses_ != nullptr &&
                                   others == guesses_->copies_of(input.memory.get()));
        };
        facts_.emplace_back(input.facts).expiring |=
            last_use && is_only_owner() && is_dense(input.facts, program.slots[slot].rank);
    }
}

void Executor::bind_inputs(const LoadedPlan& loaded, const executable::Segment& segment) {
    const executable::Plan& plan = loaded.plan;
    buffers_ = loaded.tables;
    for (std::size_t id = 0; id < buffers_.size(); ++id) {
        if (plan.buffers[id].kind == Buffer::Kind::input)
            buffers_[id] = slots_[segment.inputs[plan.buffers[id].input].slot];
    }
    for (const auto& [slot, last_use] : segment.inputs) {
        if (last_use) slots_[slot].memory.reset();
    }
}

void Executor::run_segment(Executable& executable, executable::SegmentId segment_id,
                           std::span<const Datum> outputs) {
    const executable::Program& program = *executable.program;
    const executable::Segment& segment = program.segments[segment_id];
    describe_inputs(program, segment);
    const std::shared_ptr<LoadedPlan>& loaded = plan_for(executable, segment_id);
    const executable::Plan& plan = loaded->plan;
    if (recording != nullptr) recording->keep(loaded);
    if (!plan.fault_sites.empty() && !only_prepares) open_fault_record(loaded);

    bind_inputs(*loaded, segment);
    if (!outputs.empty() && !segment.next) bind_outputs(*loaded, segment, outputs);
    run_steps(*loaded);
    if (plan.has_stoppable_loop() && should_stop && recording == nullptr && !only_prepares)
        end_of_loops_ = stream_.mark();
    take_results(executable, *loaded, segment);
    for (const ir::Print& print : segment.prints) {
        await_loops();
        if (on_print && !only_prepares) on_print({*this, print, program, slots_, printed_lines_});
    }
}

std::optional<executable::SegmentId> Executor::successor(const executable::Segment& segment) const {
    return segment.condition && slots_[*segment.condition].facts.bits == 0 ? segment.otherwise
                                                                           : segment.next;
}

void Executor::release_all() {
    for (Datum& slot : slots_) slot.memory.reset();
    buffers_.clear();
}

void Executor::run_segments(Executable& executable, std::span<const Datum> outputs) {
    const device::ProfilerRange call([&] {
        const ir::Sites& sites = executable.program->sites;
        std::vector<ir::SiteId> all(only_prepares ? 0 : sites.size());
        std::iota(all.begin(), all.end(), 0);
        return ir::called_definition(sites, all);
    });
    stop_.emplace(stop_question());
    try {
        printed_lines_ = 0;
        std::int64_t passes = 0;
        std::int64_t next_try = 1;  // the first pass loads the plans
        for (std::optional<executable::SegmentId> id = 0; id;) {
            const executable::SegmentId done = *id;
            run_segment(executable, done, outputs);
            id = successor(executable.program->segments[done]);
            if (id) check_interrupt();
            if (!id || *id > done) continue;
            if (++passes % passes_between_fault_reports == 0 && recording == nullptr)
                report_faults();
            if (passes < next_try) continue;
            const std::uint64_t before = usage_->launches;
            id = run_in_batches(executable, *id);
            // A loop that does not suit them is tried more and more seldom.
            next_try = usage_->launches - before > std::uint64_t(passes) ? passes + 1 : 2 * passes;
        }
    } catch (...) {
        release_all();
        throw;
    }
}

std::vector<Datum> Executor::run(Executable& executable, std::vector<Datum> arguments) {
    const executable::Program& program = *executable.program;
    if (slots_.size() < program.slots.size()) slots_.resize(program.slots.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
        slots_[program.arguments[i]] = std::move(arguments[i]);
    run_segments(executable, {});
    arguments.clear();
    for (const executable::SlotId slot : program.results)
        arguments.push_back(std::move(slots_[slot]));
    release_all();
    return arguments;
}

void Executor::abandon_call() {
    release_all();
    faults_.forget();
    batch_ = nullptr;
    guesses_ = nullptr;
    origin = {};
    is_asking_to_stop_ = only_prepares = false;
}

}  // namespace gk::runtime
