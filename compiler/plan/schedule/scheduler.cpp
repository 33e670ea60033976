#include "compiler/plan/schedule/scheduler.hpp"

#include <algorithm>
#include <set>

#include "compiler/plan/schedule/cpu/strategies.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/normalise.hpp"
#include "compiler/plan/schedule/ragged.hpp"
#include "compiler/plan/schedule/sorts/sort.hpp"
#include "compiler/plan/schedule/stencil.hpp"
#include "compiler/program/verify.hpp"

namespace gk::plan {

using namespace ir;

namespace {

/// A strategy only estimates what its collectives take of shared memory. Where large states prove
/// that wrong, it is asked again with a smaller block.
Launch schedule_on_gpu(cuda::Work work) {
    const PlanMark mark(work.target.plan);
    const int room =
        work.has_folds() ? work.limits.shared_bytes_per_block : work.limits.most_shared_bytes;
    for (;; work.threads /= 2) {
        Launch launch = schedule_by_first(cuda::strategies(), work);
        if (launch.routine.shared_memory.bytes() <= room || work.threads <= cuda::warp)
            return launch;
        mark.take_back();
    }
}

/// A quick test, which spares most kernels the search for products.
bool may_multiply(const Kernel& kernel, const Target& target) {
    return !kernel.folds.empty() && !kernel.parallel.empty() && !target.is_small(kernel);
}

bool has_product_strategy(const Kernel& normal, const Target& target) {
    if (target.limits.kind == DeviceLimits::Kind::cpu) {
        const cpu::Work work(normal, target);
        return cpu::packed_products().applies(work) || cpu::packed_pairs().applies(work);
    }
    const cuda::Work work(normal, target);
    return cuda::tiled_products().applies(work) || cuda::folded_products().applies(work);
}

}  // namespace

BufferId Target::scratch(Size bytes, bool zeroed) const {
    const BufferId id = plan.buffers.size();
    plan.buffers.push_back({.elements = bytes.id});
    if (zeroed) plan.steps.emplace_back(Fill{id});
    return id;
}

bool Target::is_small(const Kernel& kernel) const {
    const std::int64_t few = limits.kind == DeviceLimits::Kind::cpu
                                 ? cpu::tuning.tasks.small_points
                                 : limits.processors * limits.threads_per_block /
                                       cuda::tuning_for(limits).blocks.small_work_fraction;
    return limits.is_generic || holds(points(kernel.parallel) * points(kernel.inner) <= few);
}

bool multiplies_tiles(const Kernel& kernel, const Target& target) {
    return may_multiply(kernel, target) && has_product_strategy(normalise(kernel, target), target);
}

Launch schedule(const Kernel& kernel, const Target& target) {
    Kernel normal = normalise(kernel, target);
    const bool multiplies = may_multiply(kernel, target) && has_product_strategy(normal, target);
    const bool tallies = std::ranges::count(kernel.sinks, Sink::Kind::tally, &Sink::kind) > 0;
    if (!multiplies && !tallies) normal = unroll_short_axes(std::move(normal), target);
    Launch launch;
    if (target.limits.kind == DeviceLimits::Kind::cpu) {
        launch = schedule_by_first(cpu::strategies(), cpu::Work(normal, target));
    } else if (multiplies) {
        launch = schedule_by_first(cuda::strategies(), cuda::Work(normal, target));
    } else {
        launch = schedule_on_gpu(cuda::Work(normal, target));
    }
    program::verify(launch.routine, target.limits.most_shared_bytes);
    return launch;
}

std::set<std::string_view> layout_names(DeviceLimits::Kind kind) {
    const auto names_in = [&](const auto& strategies) {
        std::set<std::string_view> names(sort_layouts.begin(), sort_layouts.end());
        if (kind == DeviceLimits::Kind::cpu)
            names.erase(sort_layouts[static_cast<std::size_t>(program::SortStep::Kind::sift_best)]);
        names.insert({ragged_layout, stencil_layout});
        for (const auto& each : strategies) names.insert(each.layouts.begin(), each.layouts.end());
        return names;
    };
    return kind == DeviceLimits::Kind::cpu ? names_in(cpu::strategies())
                                           : names_in(cuda::strategies());
}

void pass_operands(Launch& launch, const Kernel& kernel, const Target& target, Values more) {
    using Kind = Argument::Kind;
    const auto real = [&](BufferId id) { return target.plan.buffers[id].staged_from.value_or(id); };
    std::set<BufferId> written;
    for (const Sink& sink : kernel.sinks) {
        if (sink.kind != Sink::Kind::fault) written.insert(real(sink.buffer));
    }
    std::set<BufferId> passed;
    const auto pass_buffer = [&](BufferId id) {
        id = real(id);
        if (target.plan.buffers[id].kind != Buffer::Kind::tile && passed.insert(id).second)
            launch.arguments.push_back(
                {Kind::buffer, id, target.plan.buffers[id].dtype, written.contains(id)});
    };
    bool reports = false;
    for (const ValueId id : live_values(kernel, std::move(more))) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::argument)
            launch.arguments.push_back(
                {Kind::scalar, static_cast<ExprId>(value.immediate), value.dtype});
        if (value.kind == ValueKind::load) pass_buffer(value.immediate);
        const bool watches_record = value.kind == ValueKind::loop && value.immediate != 0 &&
                                    target.limits.kind == DeviceLimits::Kind::cuda;
        reports = reports || value.kind == ValueKind::position || watches_record;
    }
    for (const Sink& sink : kernel.sinks) {
        if (sink.kind != Sink::Kind::fault) pass_buffer(sink.buffer);
        reports = reports || sink.kind == Sink::Kind::fault;
    }
    if (reports)
        launch.arguments.insert(launch.arguments.end(), {{Kind::fault_record}, {Kind::fault_tag}});
    if (target.limits.kind == DeviceLimits::Kind::cpu) return;
    if (holds(target.tracer.at(launch.blocks) > target.limits.blocks_per_grid))
        launch.arguments.push_back({Kind::first_block});
    launch.indirect =
        size_of(DType::u64) * std::ssize(launch.arguments) > target.limits.argument_bytes;
}

Size size_of_value(const Kernel& kernel, ValueId id, Tracer& tracer) {
    const Value& value = kernel.values[id];
    return value.kind == ValueKind::constant
               ? tracer.size(static_cast<std::int64_t>(value.immediate))
               : tracer.at(value.immediate);
}

std::int64_t state_bytes(const Kernel& kernel) {
    std::int64_t bytes = 0;
    std::int64_t alignment = cuda::word_bytes;
    for (const Fold& fold : kernel.folds) {
        for (const ValueId part : fold.identity) {
            const std::int64_t size =
                std::max(size_of(kernel.values[part].dtype), cuda::word_bytes);
            alignment = std::max(alignment, size);
            bytes = (bytes + size - 1) / size * size + size;
        }
    }
    return (bytes + alignment - 1) / alignment * alignment;
}

}  // namespace gk::plan
