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

void Executor::take_results(const LoadedPlan& loaded, const executable::Segment& segment) {
    const executable::Plan& plan = loaded.plan;
    for (std::size_t i = 0; i < plan.results.size(); ++i) {
        const executable::Result& result = plan.results[i];
        const executable::Slot& form = loaded.program->slots[segment.outputs[i]];
        Datum& output = slots_[segment.outputs[i]];
        if (!result.buffer) {
            output = {{.bits = loaded.values[result.scalar]}};
        } else if (form.host) {
            std::uint64_t element = 0;
            download(buffers_[*result.buffer], form.dtype, 0, 1, &element);
            report_faults();
            output = Datum::of(ir::Scalar::read(&element, form.dtype));
        } else {
            output = buffers_[*result.buffer];
            if (plan.buffers[*result.buffer].kind == Buffer::Kind::input) continue;
            std::array<std::int64_t, ir::max_rank> shape{};
            std::ranges::transform(result.shape, shape.begin(),
                                   [&](ir::ExprId size) { return loaded.values[size]; });
            output.facts = dense_facts(std::span(shape).first(form.rank), output.facts.address);
        }
    }
}

void Executor::run_segment(Executable& executable, executable::SegmentId segment_id,
                           std::span<const Datum> outputs) {
    const executable::Program& program = *executable.program;
    const executable::Segment& segment = program.segments[segment_id];
    facts_.clear();
    for (const auto& [slot, last_use] : segment.inputs) {
        const Datum& input = slots_[slot];
        facts_.emplace_back(input.facts).expiring |=
            last_use && input.memory.use_count() == 1 &&
            is_dense(input.facts, program.slots[slot].rank);
    }
    const std::shared_ptr<LoadedPlan>& loaded = plan_for(executable, segment_id);
    const executable::Plan& plan = loaded->plan;
    if (recording != nullptr) recording->keep(loaded);
    if (!plan.fault_sites.empty() && !only_prepares) open_fault_record(loaded);

    buffers_ = loaded->tables;
    for (std::size_t id = 0; id < buffers_.size(); ++id) {
        if (plan.buffers[id].kind == Buffer::Kind::input)
            buffers_[id] = slots_[segment.inputs[plan.buffers[id].input].slot];
    }
    if (!outputs.empty() && !segment.next) bind_outputs(*loaded, segment, outputs);
    for (const auto& [slot, last_use] : segment.inputs) {
        if (last_use) slots_[slot].memory.reset();
    }
    run_steps(*loaded);
    if (plan.has_stoppable_loop() && should_stop && recording == nullptr && !only_prepares)
        end_of_loops_ = stream_.mark();
    take_results(*loaded, segment);
    buffers_.clear();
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
        for (std::optional<executable::SegmentId> id = 0; id;) {
            run_segment(executable, *id, outputs);
            const executable::Segment& done = executable.program->segments[*id];
            id = done.condition && slots_[*done.condition].facts.bits == 0 ? done.otherwise
                                                                           : done.next;
            if (id) check_interrupt();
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
    origin = {};
    is_asking_to_stop_ = only_prepares = false;
}

}  // namespace gk::runtime
