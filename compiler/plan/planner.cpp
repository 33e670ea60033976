#include "compiler/plan/planner.hpp"

#include <algorithm>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/fuse/rescaling.hpp"
#include "compiler/plan/fuse/tasks.hpp"
#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/plan/schedule/transfers.hpp"
#include "support/stack.hpp"

namespace gk::plan {
namespace {

using namespace ir;

std::vector<BufferId> buffers_of(const Step& step) {
    if (const auto* fill = std::get_if<Fill>(&step)) return {fill->buffer};
    if (const auto* fourier = std::get_if<Fourier>(&step))
        return {fourier->source, fourier->target};
    std::vector<BufferId> buffers;
    for (const Argument& argument : std::get<Launch>(step).arguments) {
        if (argument.kind == Argument::Kind::buffer) buffers.push_back(argument.id);
    }
    return buffers;
}

/// Allocates each buffer just before its first use, and releases it right after its last.
void add_lifetimes(Plan& plan) {
    std::vector<Step> work = std::exchange(plan.steps, {});
    std::map<BufferId, std::size_t> last_use;
    for (std::size_t i = 0; i < work.size(); ++i) {
        for (const BufferId buffer : buffers_of(work[i])) last_use[buffer] = i;
    }
    std::set<BufferId> allocated;
    const auto allocate = [&](BufferId buffer) {
        if (plan.buffers[buffer].kind == Buffer::Kind::allocated &&
            allocated.insert(buffer).second) {
            plan.steps.emplace_back(Allocate{buffer});
        }
    };
    for (const Result& result : plan.results) {
        if (result.buffer) last_use[*result.buffer] = work.size();
    }
    for (std::size_t i = 0; i < work.size(); ++i) {
        const std::vector<BufferId> used = buffers_of(work[i]);
        std::ranges::for_each(used, allocate);
        plan.steps.push_back(std::move(work[i]));
        for (const BufferId buffer : used) {
            if (last_use[buffer] == i && plan.buffers[buffer].kind != Buffer::Kind::table)
                plan.steps.emplace_back(Release{buffer});
        }
    }
    for (const Result& result : plan.results) {
        if (result.buffer) allocate(*result.buffer);
    }
}

/// Takes the plan's last launch, as it was before scheduling. Only a flat run of elements has every
/// point done just once, with all its loads ahead of its stores.
void note_replaceable_inputs(Plan& plan, const Task& last) {
    const Kernel& kernel = last.kernel;
    if (!std::get<Launch>(plan.steps.back()).is_flat || !kernel.folds.empty() || last.overwrites)
        return;
    for (const Sink& sink : kernel.sinks) {
        const auto is_written = [&](const Step& step) {
            return std::ranges::count(buffers_of(step), sink.buffer) > 0;
        };
        if (sink.kind != Sink::Kind::store || std::ranges::count_if(plan.steps, is_written) > 1)
            continue;
        for (BufferId id = 0; id < plan.buffers.size(); ++id) {
            const auto reads_elsewhere = [&](const Value& value) {
                return value.kind == ValueKind::load && value.immediate == id &&
                       value.operands[0] != sink.offset;
            };
            if (plan.buffers[id].kind == Buffer::Kind::input && !plan.buffers[id].staged_from &&
                std::ranges::none_of(kernel.values, reads_elsewhere) &&
                std::ranges::count(plan.results, id, &Result::buffer) == 0) {
                plan.buffers[sink.buffer].may_replace.push_back(plan.buffers[id].input);
            }
        }
    }
}

std::vector<ExprId> expressions_used(const Plan& plan) {
    std::vector<ExprId> used;
    for (const Buffer& buffer : plan.buffers) used.push_back(buffer.elements);
    for (const Result& result : plan.results) {
        used.push_back(result.scalar);
        used.insert(used.end(), result.shape.begin(), result.shape.end());
    }
    for (const Step& step : plan.steps) {
        if (const auto* fill = std::get_if<Fill>(&step); fill != nullptr && fill->value)
            used.push_back(*fill->value);
        if (const auto* fourier = std::get_if<Fourier>(&step))
            used.insert(used.end(), {fourier->length, fourier->rows});
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        used.push_back(launch->blocks);
        for (const Transfer& transfer : launch->transfers) used.push_back(transfer.elements);
        for (const Argument& argument : launch->arguments) {
            if (argument.kind == Argument::Kind::scalar) used.push_back(argument.id);
        }
    }
    return used;
}

/// A strategy may put launches of its own before the one that it gives.
void add_launches(Task& task, const Target& target) {
    std::vector<Step>& steps = target.plan.steps;
    const std::size_t first = steps.size();
    if (task.sort) {
        add_sort(*task.sort, task.kernel, target);
    } else if (task.offsets) {
        steps.emplace_back(schedule_ragged(task.kernel, *task.offsets, target));
    } else {
        Launch last = schedule(task.kernel, target);
        if (last.transfers.empty()) last.transfers = transfers_of(task.kernel, last, target);
        steps.emplace_back(std::move(last));
    }
    std::get<Launch>(steps.back()).reason = std::move(task.reason);
    for (Step& step : std::span(steps).subspan(first)) {
        if (auto* launch = std::get_if<Launch>(&step)) {
            launch->folds = task.kernel.folds.size();
            launch->sites.assign(task.sites.begin(), task.sites.end());
        }
    }
}

Plan plan_segment(const SegmentedProgram& program, const Segment& given,
                  std::span<const InputFacts> inputs, const DeviceLimits& limits,
                  const StopSignal& stop) {
    Plan plan;
    Tracer tracer(inputs, limits.is_generic);
    const Size zero = tracer.size(0);
    Shapes given_shapes(given.graph, program.sites, tracer);
    const std::optional<Segment> spelled_out = expanded(given, program.sites, given_shapes, limits);
    const Segment& segment = spelled_out ? *spelled_out : given;
    const Shapes shapes =
        spelled_out ? Shapes(segment.graph, program.sites, tracer) : std::move(given_shapes);
    Cuts cuts(segment, program.sites, shapes, stop);
    const Products products(segment, shapes, limits, cuts);
    const Rescaling rescaling(segment.graph, shapes, limits, products, cuts);
    Storage storage(segment, shapes, cuts, tracer, plan);

    for (const auto& [slot, node] : segment.outputs) {
        Result& result = plan.results.emplace_back(Result{.scalar = zero.id});
        if (segment.graph[node].host && program.slots[slot].host) {
            result.scalar = shapes.host(node).id;
            continue;
        }
        result.buffer = storage.place(node).buffer;
        for (const Size size : shapes[node]) result.shape.push_back(size.id);
    }
    Refusals refusals;
    const Target target{tracer, limits, plan};
    std::vector<Task> tasks =
        merge_siblings(make_tasks({segment.graph, shapes, cuts, storage, tracer, limits, products,
                                   rescaling, refusals, target, stop}),
                       target);
    for (Task& task : tasks) {
        stop.throw_if_stopped();
        if (task.fill) plan.steps.emplace_back(*task.fill);
        if (task.fourier) plan.steps.emplace_back(*task.fourier);
        if (task.has_kernel()) add_launches(task, target);
    }
    if (!tasks.empty() && tasks.back().has_kernel()) note_replaceable_inputs(plan, tasks.back());
    add_lifetimes(plan);
    plan.tape = std::move(tracer).finish();
    plan.tape.prune(expressions_used(plan));
    return plan;
}

}  // namespace

Plan make_plan(const SegmentedProgram& program, const Segment& segment,
               std::span<const InputFacts> inputs, const DeviceLimits& limits,
               const StopSignal& stop) {
    return with_ample_stack([&] { return plan_segment(program, segment, inputs, limits, stop); });
}

std::vector<InputFacts> infer_outputs(const SegmentedProgram& program, const Segment& segment,
                                      std::span<const InputFacts> inputs) {
    Tracer tracer(inputs);
    const Shapes shapes(segment.graph, program.sites, tracer);
    std::vector<InputFacts> outputs;
    for (const Assignment& output : segment.outputs) {
        InputFacts& facts = outputs.emplace_back();
        if (segment.graph[output.value].host)
            facts.bits = tracer.peek(shapes.host(output.value)).bits;
        const Shape strides = row_major_strides(tracer, shapes[output.value]);
        for (std::size_t axis = 0; axis < strides.size(); ++axis) {
            facts.sizes[axis] = tracer.peek(shapes[output.value][axis]).as_int();
            facts.strides[axis] = tracer.peek(strides[axis]).as_int();
        }
    }
    return outputs;
}

}  // namespace gk::plan
