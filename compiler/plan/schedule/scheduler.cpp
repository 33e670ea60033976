#include "compiler/plan/schedule/scheduler.hpp"

#include <algorithm>
#include <set>

#include "compiler/plan/schedule/normalise.hpp"

namespace gk::plan {

using namespace ir;

BufferId Target::scratch(Size bytes, bool zeroed) const {
    const BufferId id = plan.buffers.size();
    plan.buffers.push_back({.elements = bytes.id});
    if (zeroed) plan.steps.emplace_back(Fill{id});
    return id;
}

bool Target::is_small(const Kernel& kernel) const {
    const std::int64_t few = limits.kind == DeviceLimits::Kind::cpu
                                 ? 4096
                                 : limits.processors * limits.threads_per_block / 4;
    return limits.is_generic || holds(points(kernel.parallel) * points(kernel.inner) <= few);
}

Launch schedule(const Kernel& kernel, const Target& target) {
    const Kernel normal = normalise(kernel, target);
    if (target.limits.kind == DeviceLimits::Kind::cpu) return schedule_on_cpu(normal, target);
    return normal.folds.empty() ? schedule_map(normal, target) : schedule_folds(normal, target);
}

void pass_operands(Launch& launch, const Target& target, Values more) {
    using Kind = Argument::Kind;
    const auto real = [&](BufferId id) { return target.plan.buffers[id].staged_from.value_or(id); };
    std::set<BufferId> written;
    for (const Sink& sink : launch.kernel.sinks) {
        if (sink.kind != Sink::Kind::fault) written.insert(real(sink.buffer));
    }
    std::set<BufferId> passed;
    const auto pass_buffer = [&](BufferId id) {
        id = real(id);
        if (passed.insert(id).second)
            launch.arguments.push_back(
                {Kind::buffer, id, target.plan.buffers[id].dtype, written.contains(id)});
    };
    bool reports = false;
    for (const ValueId id : live_values(launch.kernel, std::move(more))) {
        const Value& value = launch.kernel.values[id];
        if (value.kind == ValueKind::argument)
            launch.arguments.push_back(
                {Kind::scalar, static_cast<ExprId>(value.immediate), value.dtype});
        if (value.kind == ValueKind::load) pass_buffer(value.immediate);
        const bool watches_record = value.kind == ValueKind::loop && value.immediate != 0 &&
                                    target.limits.kind == DeviceLimits::Kind::cuda;
        reports = reports || value.kind == ValueKind::position || watches_record;
    }
    for (const Sink& sink : launch.kernel.sinks) {
        if (sink.kind != Sink::Kind::fault) pass_buffer(sink.buffer);
        reports = reports || sink.kind == Sink::Kind::fault;
    }
    if (reports)
        launch.arguments.insert(launch.arguments.end(), {{Kind::fault_record}, {Kind::fault_tag}});
    if (target.limits.kind == DeviceLimits::Kind::cpu) return;
    if (holds(target.tracer.at(launch.blocks) > target.limits.blocks_per_grid))
        launch.arguments.push_back({Kind::first_block});
    launch.indirect = 8 * std::ssize(launch.arguments) > target.limits.argument_bytes;
}

Size size_of_value(const Kernel& kernel, ValueId id, Tracer& tracer) {
    const Value& value = kernel.values[id];
    return value.kind == ValueKind::constant
               ? tracer.size(static_cast<std::int64_t>(value.immediate))
               : tracer.at(value.immediate);
}

std::int64_t state_bytes(const Kernel& kernel) {
    std::int64_t bytes = 0;
    std::int64_t alignment = 4;
    for (const Fold& fold : kernel.folds) {
        for (const ValueId part : fold.identity) {
            const std::int64_t size = std::max(size_of(kernel.values[part].dtype), 4);
            alignment = std::max(alignment, size);
            bytes = (bytes + size - 1) / size * size + size;
        }
    }
    return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace gk::plan
