#include "compiler/plan/schedule/cuda/traversals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/dependence.hpp"
#include "compiler/plan/schedule/cuda/hardware.hpp"
#include "compiler/plan/schedule/cuda/tuning.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// An offset that is a sum of multiples of axes, a host scalar and a shift.
struct Linear {
    std::map<std::uint64_t, Size> steps;  ///< by axis
    Size base;
    std::int64_t shift = 0;
};

std::optional<Linear> linear(const Kernel& kernel, ValueId offset, Tracer& tracer) {
    const Value& sum = kernel.values[offset];
    if (sum.kind != ValueKind::affine) return std::nullopt;
    Linear form{
        {}, tracer.size(0), static_cast<std::int64_t>(kernel.values[sum.operands[0]].immediate)};
    for (std::size_t i = 1; i < sum.operands.size(); i += 2) {
        const Size factor = size_of_value(kernel, sum.operands[i], tracer);
        const Value& term = kernel.values[sum.operands[i + 1]];
        if (term.kind == ValueKind::axis) {
            form.steps[term.immediate] = factor;
        } else if (term.kind == ValueKind::argument) {
            form.base = form.base + factor * tracer.at(term.immediate);
        } else {
            return std::nullopt;
        }
    }
    return form;
}

using Offsets = std::map<BufferId, Values>;

/// Of the loads that differ at every point.
Offsets loads_by_buffer(const Kernel& kernel) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    Offsets loads;
    for (const ValueId id : live_values(kernel)) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::load &&
            dependence[id].axes == (axis_set(kernel.parallel) | axis_set(kernel.inner)))
            loads[value.immediate].push_back(value.operands[0]);
    }
    return loads;
}

std::optional<Traversal> as_traversal(const Kernel& kernel, std::span<const Axis> order,
                                      const Values& offsets, const Target& target) {
    Tracer& tracer = target.tracer;
    const std::int64_t bundle = std::ssize(offsets);
    if (bundle > tuning_for(target.limits).memory.bundle) return std::nullopt;
    std::set<std::int64_t> shifts;
    std::optional<Size> base;
    for (const ValueId offset : offsets) {
        const std::optional<Linear> form = linear(kernel, offset, tracer);
        if (!form || form->steps.size() != order.size() ||
            base.value_or(form->base).id != form->base.id)
            return std::nullopt;
        Size step = tracer.size(bundle);
        for (std::size_t i = order.size(); i-- > 0; step = step * tracer.at(order[i].extent)) {
            if (!holds(form->steps.at(order[i].id) == step)) return std::nullopt;
        }
        base = form->base;
        shifts.insert(form->shift);
    }
    if (std::ssize(shifts) != bundle || *shifts.rbegin() - *shifts.begin() >= bundle)
        return std::nullopt;
    return Traversal{
        .bundle = static_cast<int>(bundle), .start = *base + *shifts.begin(), .offsets = offsets};
}

}  // namespace

std::vector<Traversal> find_traversals(const Kernel& kernel, std::span<const Axis> order,
                                       const Target& target) {
    Offsets stores;
    std::set<BufferId> others;
    for (const Sink& sink : kernel.sinks) {
        if (sink.kind == Sink::Kind::fault) continue;
        if (sink.kind != Sink::Kind::store || sink.when != Sink::When::each_point || sink.guard)
            others.insert(sink.buffer);
        stores[sink.buffer].push_back(sink.offset);
    }
    std::vector<Traversal> traversals;
    const auto add = [&](const Offsets& accesses, bool is_written) {
        for (const auto& [buffer, offsets] : accesses) {
            std::optional<Traversal> traversal = others.contains(buffer)
                                                     ? std::nullopt
                                                     : as_traversal(kernel, order, offsets, target);
            if (!traversal) continue;
            traversal->buffer = buffer;
            traversal->is_written = is_written;
            traversal->bytes = size_of(target.plan.buffers[buffer].dtype);
            traversals.push_back(std::move(*traversal));
        }
    };
    add(loads_by_buffer(kernel), false);
    add(stores, true);
    return traversals;
}

bool fit_in_shared_memory(std::span<const Traversal> traversals, std::int64_t points,
                          const DeviceLimits& limits) {
    const Tuning::Memory& tuning = tuning_for(limits).memory;
    // A stretch lies as it does in its array, so it may have a ragged vector at each end.
    constexpr int padding = 2 * vector_bytes;
    std::int64_t bytes = 0;
    for (const Traversal& traversal : traversals)
        bytes += traversal.point_bytes() * points + padding;
    return bytes <=
           limits.shared_bytes_per_block * tuning.staged_numerator / tuning.staged_denominator +
               padding * tuning.padded_buffers;
}

std::vector<BufferId> read_in_order(const Kernel& kernel, const Axis& slowest,
                                    const Target& target) {
    Tracer& tracer = target.tracer;
    const Size points = target.points(kernel.parallel) * target.points(kernel.inner);
    std::vector<BufferId> buffers;
    for (const auto& [buffer, offsets] : loads_by_buffer(kernel)) {
        const Size elements = tracer.at(target.plan.buffers[buffer].elements);
        const std::optional<Linear> form = linear(kernel, offsets[0], tracer);
        if (form &&
            std::ranges::all_of(form->steps,
                                [](const auto& step) { return holds(step.second > 0); }) &&
            holds(form->steps.at(slowest.id) * tracer.at(slowest.extent) == elements) &&
            holds(points * std::ssize(offsets) == elements))
            buffers.push_back(buffer);
    }
    return buffers;
}

std::vector<BufferId> read_densely(const Kernel& kernel, const Target& target) {
    Tracer& tracer = target.tracer;
    const Size points = target.points(kernel.parallel) * target.points(kernel.inner);
    std::vector<BufferId> buffers;
    for (const auto& [buffer, offsets] : loads_by_buffer(kernel)) {
        const std::optional<Linear> form = linear(kernel, offsets[0], tracer);
        if (!form) continue;
        Size reach = tracer.size(0);
        for (const auto* axes : {&kernel.parallel, &kernel.inner}) {
            for (const Axis& axis : *axes) {
                const Size step = form->steps.at(axis.id);
                reach = reach + max(step, step * -1) * (tracer.at(axis.extent) - 1);
            }
        }
        if (prefers(reach <= points + points / tuning_for(target.limits).memory.points_a_gap))
            buffers.push_back(buffer);
    }
    return buffers;
}

}  // namespace gk::plan::cuda
