#include "runtime/executor/executor.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "compiler/check/setting.hpp"
#include "compiler/codegen/print.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/plan/planner.hpp"
#include "runtime/device/await.hpp"

namespace gk::runtime {

using plan::Buffer;

namespace {

/// A segment that keeps meeting new sizes forgets its least recent plans.
constexpr std::size_t max_plans = 64;

}  // namespace

Executable::Executable(const ir::Program& checked)
    : Executable(std::make_shared<ir::SegmentedProgram>(passes::segment(checked))) {}

bool Executable::reads_back() const {
    return std::ranges::any_of(program->segments, [&](const ir::Segment& segment) {
        return std::ranges::any_of(segment.outputs, [&](const ir::Assignment& output) {
            return program->slots[output.slot].host && !segment.graph[output.value].host;
        });
    });
}

std::function<bool()> Executor::stop_question() {
    if (!should_stop) return {};
    return [this] {
        const check::Setting asking(is_asking_to_stop_, true);
        return should_stop();
    };
}

void Executor::check_interrupt() {
    if (should_stop && stop_question()()) throw Interrupted{};
}

void Executor::await_loops() {
    if (!end_of_loops_) return;
    const bool have_ended = device::await(*end_of_loops_, StopSignal(stop_question()));
    end_of_loops_.reset();
    if (have_ended) return;
    stop_loops();
    deliver(faults_.take(stream_, faults_.opened()));
    throw Interrupted{};
}

void Executor::refuse_reentry() const {
    if (is_asking_to_stop_)
        throw std::invalid_argument(
            "a signal handler or should_stop cannot start work in the middle of a call");
}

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

std::shared_ptr<LoadedPlan> Executor::load_stored_plan(const Executable& executable,
                                                       ir::BlockId block) {
    if (!executable.stored) return nullptr;
    for (const auto& [plan, modules] : (*executable.stored)[block]) {
        std::vector<std::uint64_t> values = plan.tape.initial_values();
        if (!plan.tape.replay(facts_, values)) continue;
        auto loaded =
            std::make_shared<LoadedPlan>(LoadedPlan{plan, executable.program, std::move(values)});
        for (const cache::Module& module : modules)
            loaded->kernels.push_back(device_->load(module));
        return loaded;
    }
    return nullptr;
}

std::shared_ptr<LoadedPlan> Executor::load_new_plan(const Executable& executable,
                                                    const ir::Segment& segment) {
    if (on_plan) on_plan(*executable.program, segment, facts_);
    auto loaded = std::make_shared<LoadedPlan>(
        LoadedPlan{plan::make_plan(*executable.program, segment, facts_, device_->limits(), *stop_),
                   executable.program});
    const plan::Plan& plan = loaded->plan;
    loaded->values = plan.tape.initial_values();
    if (!plan.tape.replay(facts_, loaded->values))
        throw std::logic_error("a plan's guards refuse the inputs that it was made for");
    loaded->kernels = device_->load(codegen::print(plan, *stop_), *stop_);
    return loaded;
}

/// Tables come from the side stream, for this one may be in a capture, or be gone before they are.
void Executor::upload_tables(LoadedPlan& loaded) {
    device::Stream& side = device_->side_stream();
    for (const Buffer& buffer : loaded.plan.buffers) {
        Datum& table = loaded.tables.emplace_back();
        if (buffer.kind != Buffer::Kind::table || buffer.staged_from) continue;
        table.memory = std::make_shared<Allocation>(side, buffer.contents.size(), *usage_);
        table.facts.address = reinterpret_cast<std::uint64_t>(table.memory->data());
        side.upload(table.data(), buffer.contents.data(), buffer.contents.size());
        side.synchronize();
    }
}

std::shared_ptr<LoadedPlan> Executor::load_plan(const Executable& executable, ir::BlockId block) {
    std::shared_ptr<LoadedPlan> loaded = load_stored_plan(executable, block);
    if (!loaded) loaded = load_new_plan(executable, executable.program->segments[block]);
    upload_tables(*loaded);
    return loaded;
}

const std::shared_ptr<LoadedPlan>& Executor::plan_for(Executable& executable, ir::BlockId block) {
    std::vector<std::shared_ptr<LoadedPlan>>& plans = executable.plans[block];
    auto found = std::ranges::find_if(plans, [&](const auto& loaded) {
        return loaded->plan.tape.replay(facts_, loaded->values);
    });
    if (found == plans.end()) {
        if (plans.size() >= max_plans) plans.pop_back();
        // A failed check in earlier work comes first, and may be why these sizes are wrong.
        report_faults();
        plans.push_back(load_plan(executable, block));
        found = plans.end() - 1;
    }
    std::rotate(plans.begin(), found, found + 1);
    return plans.front();
}

void Executor::launch(const LoadedPlan& loaded, const plan::Launch& launch,
                      const device::Kernel& kernel) {
    using enum plan::Argument::Kind;
    const auto blocks = static_cast<std::int64_t>(loaded.values[launch.blocks]);
    const plan::DeviceLimits& limits = device_->limits();
    const bool in_turns = !launch.arguments.empty() && launch.arguments.back().kind == first_block;
    const std::int64_t per_turn =
        in_turns ? limits.blocks_per_grid / limits.blocks_per_cluster * limits.blocks_per_cluster
                 : blocks;
    for (std::int64_t first = 0; first < blocks; first += per_turn) {
        arguments_.clear();
        for (const plan::Argument& argument : launch.arguments) {
            switch (argument.kind) {
                case scalar: arguments_.push_back(loaded.values[argument.id]); break;
                case buffer: arguments_.push_back(buffers_[argument.id].facts.address); break;
                case counters:
                    arguments_.push_back(reinterpret_cast<std::uint64_t>(
                        recording != nullptr ? recording->counters() : stream_.counters()));
                    break;
                case fault_record:
                    arguments_.push_back(reinterpret_cast<std::uint64_t>(fault_record_));
                    break;
                case fault_tag: arguments_.push_back(FaultLog::first_tag); break;
                case first_block: arguments_.push_back(first); break;
            }
        }
        std::shared_ptr<Allocation> spilled;
        if (launch.indirect) {
            const std::span<const std::byte> bytes = std::as_bytes(std::span(arguments_));
            spilled =
                recording != nullptr ? recording->store(bytes) : allocate(bytes.size()).memory;
            if (recording == nullptr) stream_.upload(spilled->data(), bytes.data(), bytes.size());
            arguments_ = {reinterpret_cast<std::uint64_t>(spilled->data())};
        }
        stream_.launch(kernel, std::min(per_turn, blocks - first), launch.threads,
                       std::as_bytes(std::span(arguments_)), *stop_);
        usage_->launches.fetch_add(1, std::memory_order_relaxed);
    }
}

void Executor::run_steps(const LoadedPlan& loaded) {
    const plan::Plan& plan = loaded.plan;
    auto kernel = loaded.kernels.begin();
    for (const plan::Step& step : plan.steps) {
        if (const auto* launched = std::get_if<plan::Launch>(&step)) {
            const auto work = [&] { launch(loaded, *launched, **kernel++); };
            if (only_prepares) continue;
            if (!on_launch) {
                work();
                continue;
            }
            const plan::Traffic bytes = traffic(plan, *launched, loaded.values);
            on_launch(
                {*launched, loaded.program->sites, bytes.read + bytes.written, stream_.time(work)});
        } else if (const auto* release = std::get_if<plan::Release>(&step)) {
            buffers_[release->buffer].memory.reset();
        } else if (const auto* fill = std::get_if<plan::Fill>(&step)) {
            if (only_prepares) continue;
            std::byte* const memory = buffers_[fill->buffer].data();
            if (fill->value) {
                stream_.set(memory, loaded.values[*fill->value], loaded.bytes_of(fill->buffer));
            } else {
                stream_.clear(memory, loaded.bytes_of(fill->buffer));
            }
        } else if (const ir::BufferId id = std::get<plan::Allocate>(step).buffer;
                   buffers_[id].data() == nullptr) {
            try {
                buffers_[id] = allocate(loaded.bytes_of(id));
            } catch (const device::OutOfMemory& error) {
                ir::fail_at(loaded.program->sites, plan.buffers[id].site, dsl::ErrorKind::memory,
                            error.what());
            }
        }
    }
}

void Executor::take_results(const LoadedPlan& loaded, const ir::Segment& segment) {
    const plan::Plan& plan = loaded.plan;
    for (std::size_t i = 0; i < plan.results.size(); ++i) {
        const plan::Result& result = plan.results[i];
        const ir::Slot& form = loaded.program->slots[segment.outputs[i].slot];
        Datum& output = slots_[segment.outputs[i].slot];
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

void Executor::run_segment(Executable& executable, ir::BlockId block,
                           std::span<const Datum> outputs) {
    const ir::SegmentedProgram& program = *executable.program;
    const ir::Segment& segment = program.segments[block];
    facts_.clear();
    for (const auto& [slot, last_use] : segment.inputs) {
        const Datum& input = slots_[slot];
        facts_.emplace_back(input.facts).expiring |=
            last_use && input.memory.use_count() == 1 &&
            is_dense(input.facts, program.slots[slot].rank);
    }
    const std::shared_ptr<LoadedPlan>& loaded = plan_for(executable, block);
    const plan::Plan& plan = loaded->plan;
    if (recording != nullptr) recording->keep(loaded);
    if (!plan.fault_sites.empty() && !only_prepares) open_fault_record(loaded);

    buffers_ = loaded->tables;
    for (std::size_t id = 0; id < buffers_.size(); ++id) {
        if (plan.buffers[id].kind == Buffer::Kind::input)
            buffers_[id] = slots_[segment.inputs[plan.buffers[id].input].slot];
    }
    if (!outputs.empty() && !segment.exit.next) bind_outputs(*loaded, segment, outputs);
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
    stop_.emplace(stop_question());
    try {
        for (std::optional<ir::BlockId> block = 0; block;) {
            run_segment(executable, *block, outputs);
            const ir::Exit& exit = executable.program->segments[*block].exit;
            block = exit.condition && slots_[*exit.condition].facts.bits == 0 ? exit.otherwise
                                                                              : exit.next;
            if (block) check_interrupt();
        }
    } catch (...) {
        release_all();
        throw;
    }
}

std::vector<Datum> Executor::run(Executable& executable, std::vector<Datum> arguments) {
    const ir::SegmentedProgram& program = *executable.program;
    if (slots_.size() < program.slots.size()) slots_.resize(program.slots.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
        slots_[program.arguments[i]] = std::move(arguments[i]);
    run_segments(executable, {});
    arguments.clear();
    for (const ir::SlotId slot : program.results) arguments.push_back(std::move(slots_[slot]));
    release_all();
    return arguments;
}

std::optional<std::span<const ir::InputFacts>> Executor::known_results(
    Executable& executable, std::span<const Datum> arguments) {
    const ir::SegmentedProgram& program = *executable.program;
    if (program.segments.size() > 1) return std::nullopt;
    const ir::Segment& segment = program.segments[0];
    const auto place_in = [](const std::vector<ir::SlotId>& slots, ir::SlotId slot) {
        return std::ranges::find(slots, slot) - slots.begin();
    };
    facts_.clear();
    for (const ir::Segment::Input& input : segment.inputs)
        facts_.push_back(arguments[place_in(program.arguments, input.slot)].facts);
    const auto& plans = executable.plans[0];
    const auto found = std::ranges::find_if(plans, [&](const auto& loaded) {
        return loaded->plan.tape.replay(facts_, loaded->values);
    });
    const std::vector<ir::InputFacts> inferred = found == plans.end()
                                                     ? plan::infer_outputs(program, segment, facts_)
                                                     : std::vector<ir::InputFacts>{};
    facts_.resize(program.results.size());
    for (std::size_t i = 0; i < segment.outputs.size(); ++i) {
        ir::InputFacts& result = facts_[place_in(program.results, segment.outputs[i].slot)];
        if (found == plans.end()) {
            result = inferred[i];
            continue;
        }
        std::ranges::transform((*found)->plan.results[i].shape, result.sizes.begin(),
                               [&](ir::ExprId size) { return (*found)->values[size]; });
    }
    return facts_;
}

void Executor::open_fault_record(const std::shared_ptr<LoadedPlan>& loaded) {
    ++fallible_runs_;
    if (recording != nullptr) {
        fault_record_ = recording->open_fault_record(loaded, origin);
        return;
    }
    deliver(faults_.take_finished(stream_));
    fault_record_ = faults_.open(loaded, origin);
}

void Executor::deliver(std::vector<Fault> faults) const {
    std::exception_ptr own;
    for (Fault& fault : faults) {
        if (fault.origin.call != origin.call) {
            on_late_fault(std::move(fault));
        } else if (!own) {
            own = fault.error;
        }
    }
    if (own) std::rethrow_exception(own);
}

void Executor::report_faults() {
    if (!faults_.ends_with(origin.call)) return;
    await_loops();
    deliver(faults_.take(stream_, faults_.opened()));
}

void Executor::collect_faults(std::uint64_t until) {
    for (Fault& fault : faults_.take(device_->side_stream(), until))
        on_late_fault(std::move(fault));
}

void Executor::abandon_call() {
    release_all();
    faults_.forget();
    origin = {};
    is_asking_to_stop_ = only_prepares = false;
}

}  // namespace gk::runtime
