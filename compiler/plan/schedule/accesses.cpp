#include "compiler/plan/schedule/accesses.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// For each value, the axes along which it takes steps up to that size. Clamps and choices pass
/// them on.
std::vector<AxisSet> adjacency(const Kernel& kernel, int longest_step) {
    std::vector<AxisSet> adjacent;
    for (const Value& value : kernel.values) {
        AxisSet axes = value.kind == ValueKind::axis ? AxisSet{1} << value.immediate : 0;
        for (std::size_t i = 1; value.kind == ValueKind::affine && i < value.operands.size();
             i += 2) {
            const Value& factor = kernel.values[value.operands[i]];
            const auto step = static_cast<std::int64_t>(factor.immediate);
            if (factor.kind == ValueKind::constant && std::abs(step) <= longest_step)
                axes |= adjacent[value.operands[i + 1]];
        }
        if (value.kind == ValueKind::apply &&
            (value.op == Op::minimum || value.op == Op::maximum || value.op == Op::select)) {
            for (const ValueId operand : value.operands) axes |= adjacent[operand];
        }
        if (value.kind == ValueKind::confined) axes = adjacent[value.operands[0]];
        adjacent.push_back(axes);
    }
    return adjacent;
}

}  // namespace

Size step_along(const Kernel& kernel, ValueId sum, const Axis& axis, Tracer& tracer) {
    const Value& value = kernel.values[sum];
    for (std::size_t i = 1; value.kind == ValueKind::affine && i < value.operands.size(); i += 2) {
        const Value& term = kernel.values[value.operands[i + 1]];
        if (term.kind == ValueKind::axis && term.immediate == axis.id)
            return size_of_value(kernel, value.operands[i], tracer);
    }
    return tracer.size(0);
}

Accesses::Accesses(const Kernel& kernel)
    : domain_(axis_set(kernel.parallel) | axis_set(kernel.inner)) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    const std::vector<AxisSet> adjacent = adjacency(kernel, Weighing::adjacent_step);
    const std::vector<AxisSet> contiguous = adjacency(kernel, 1);
    const auto add = [&](BufferId buffer, DType type, bool is_store, ValueId offset) {
        all.push_back({buffer, offset, size_of(type), is_store, dependence[offset].axes,
                       adjacent[offset], std::popcount(contiguous[offset]) > 1});
    };
    std::set<BufferId> loaded;
    for (const ValueId id : live_values(kernel)) {
        const Value& value = kernel.values[id];
        if (value.kind == ValueKind::load) {
            add(value.immediate, value.dtype, false, value.operands[0]);
            loaded.insert(value.immediate);
        }
        const bool per_point =
            (dependence[id].axes &
             axis_set(kernel.inner.empty() ? kernel.parallel : kernel.inner)) != 0;
        if (per_point || !dependence[id].variables.empty())
            operations += value.kind == ValueKind::apply
                              ? 1 + info(value.op).cost / Weighing::instructions_an_operation
                              : 1;
        has_loop = has_loop || value.kind == ValueKind::loop;
        has_nest = has_nest || value.kind == ValueKind::nest;
        has_position = has_position || value.kind == ValueKind::position;
        if (value.kind == ValueKind::position) position_axes |= dependence[id].axes;
        has_random = has_random || (value.kind == ValueKind::apply && value.op == Op::philox_low);
    }
    for (const Fold& fold : kernel.folds)
        passes = std::max(passes, pass_of(fold.inputs, dependence) + 1);
    for (const Sink& sink : kernel.sinks) {
        if (sink.when == Sink::When::each_point)
            passes = std::max(passes, pass_of(operands_of(sink), dependence) + 1);
        if (sink.kind == Sink::Kind::fault) continue;
        has_tally = has_tally || sink.kind == Sink::Kind::tally;
        has_scatter = has_scatter || sink.kind == Sink::Kind::scatter;
        reads_what_it_writes = reads_what_it_writes || loaded.contains(sink.buffer);
        if (sink.kind == Sink::Kind::store)
            add(sink.buffer, kernel.values[sink.values[0]].dtype, true, sink.offset);
    }
    operations = std::max<std::int64_t>(operations, 1);
}

int Accesses::weight(const Axis& axis) const {
    int bytes = 0;
    for (const Access& access : all) {
        if (varies_fully(access) && access.runs_along(axis)) bytes += access.bytes;
    }
    return bytes;
}

bool Accesses::slides(const Axis& rows, const Axis& points) const {
    return std::ranges::any_of(all, [&](const Access& access) {
        return !access.is_store && access.runs_along(rows) && access.runs_along(points) &&
               access.overlaps;
    });
}

int Accesses::loaded_bytes() const {
    int bytes = 0;
    for (const Access& access : all) {
        if (varies_fully(access) && !access.is_store) bytes += access.bytes;
    }
    return bytes;
}

std::vector<BufferId> Accesses::touched_once() const {
    std::vector<BufferId> buffers;
    for (const Access& access : all) {
        const auto is_alike = [&](const Access& other) {
            return other.buffer == access.buffer && varies_fully(other);
        };
        if (varies_fully(access) && !access.overlaps && std::ranges::count_if(all, is_alike) == 1)
            buffers.push_back(access.buffer);
    }
    return buffers;
}

}  // namespace gk::plan
