#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/tasks.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

constexpr std::size_t candidates_tried = 8;
constexpr std::size_t max_values = 1200;
constexpr std::size_t max_buffers = 100;
constexpr std::size_t max_state_bytes = 128;
/// Kernels this small merge though they share nothing.
constexpr std::int64_t few_points = 1 << 16;

std::size_t count_loads(const Kernel& kernel) {
    return std::ranges::count(kernel.values, ValueKind::load, &Value::kind);
}

bool is_scan(const Kernel& kernel) { return !kernel.folds.empty() && kernel.folds[0].is_scan; }

bool has_point_sinks(const Kernel& kernel) {
    return std::ranges::count(kernel.sinks, Sink::When::each_point, &Sink::when) > 0;
}

/// A way to run a kernel within another's domain.
struct Embedding {
    std::vector<Axis> axes;  ///< the host's axis for each of the guest's, parallel ones first
    std::optional<Sink::When> when;
};

std::vector<Axis> joined(std::vector<Axis> first, const std::vector<Axis>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::vector<Embedding> embeddings(const Kernel& host, const Kernel& guest, Tracer& tracer) {
    const auto same = [&](const std::vector<Axis>& a, const std::vector<Axis>& b) {
        return same_shape(extents_of(tracer, a), extents_of(tracer, b));
    };
    const std::vector<Axis> all = joined(host.parallel, host.inner);
    if (host.inner.empty() == guest.inner.empty()) {
        if (is_scan(host) == is_scan(guest) && same(host.parallel, guest.parallel) &&
            same(host.inner, guest.inner))
            return {{all}};
        return {};
    }
    std::vector<Embedding> found;
    for (const std::vector<Axis>& order : {all, joined(host.inner, host.parallel)}) {
        if (same(order, guest.parallel)) found.push_back({order, Sink::When::each_point});
    }
    if (!is_scan(host) && same(host.parallel, guest.parallel))
        found.push_back({host.parallel, Sink::When::per_row});
    return found;
}

Kernel embed(const Kernel& host, const Kernel& guest, const Embedding& embedding, Tracer& tracer) {
    KernelBuilder builder(tracer, host.index_type);
    std::map<std::uint32_t, Affine> coordinates;
    for (const Axis& axis : joined(host.parallel, host.inner)) {
        auto& axes = coordinates.size() < host.parallel.size() ? builder.kernel.parallel
                                                               : builder.kernel.inner;
        coordinates.emplace(
            axis.id, builder.coordinate(axes.emplace_back(builder.new_axis(builder.extent(axis)))));
    }
    // The guest takes a row's result from the host, where it would have loaded it.
    const auto forward = [&](ValueId /*original*/, const Value& value) -> std::optional<ValueId> {
        for (const Sink& sink : builder.kernel.sinks) {
            if (value.kind == ValueKind::load && sink.kind == Sink::Kind::store &&
                sink.when == Sink::When::per_row && sink.buffer == value.immediate &&
                sink.offset == value.operands[0])
                return sink.values[0];
        }
        return std::nullopt;
    };
    const auto copy_sinks = [&](const Kernel& kernel, const Embedding& where) {
        Copier copy(builder, kernel, forward);
        Index index;
        for (const Axis& axis : where.axes) index.push_back(coordinates.at(axis.id));
        copy.replace(joined(kernel.parallel, kernel.inner), index);
        for (Sink sink : kernel.sinks) {
            sink.when = where.when.value_or(sink.when);
            builder.kernel.sinks.push_back(copy(std::move(sink)));
        }
    };
    copy_sinks(host, {joined(host.parallel, host.inner)});
    copy_sinks(guest, embedding);
    return std::move(builder.kernel);
}

bool is_too_large(const Kernel& kernel) {
    std::size_t state_bytes = 0;
    for (const Fold& fold : kernel.folds) state_bytes += 8 * fold.identity.size();
    return kernel.values.size() > max_values || state_bytes > max_state_bytes ||
           buffers_read(kernel).size() + buffers_written(kernel).size() > max_buffers;
}

bool reads_from(const Kernel& reader, const Kernel& writer) {
    const std::set<BufferId> written = buffers_written(writer);
    return std::ranges::any_of(buffers_read(reader),
                               [&](BufferId buffer) { return written.contains(buffer); });
}

std::optional<Kernel> merged(const Kernel& a, const Kernel& b, Tracer& tracer) {
    if (a.index_type != b.index_type) return std::nullopt;
    const bool b_hosts = a.inner.empty() && !b.inner.empty();
    const Kernel& host = b_hosts ? b : a;
    const Kernel& guest = b_hosts ? a : b;
    std::optional<Kernel> best;
    for (const Embedding& embedding : embeddings(host, guest, tracer)) {
        Kernel both = embed(host, guest, embedding, tracer);
        if (!is_too_large(both) && !reads_from(both, a) &&
            (!best || count_loads(both) < count_loads(*best)))
            best = std::move(both);
    }
    if (!best) return std::nullopt;
    const bool shares = count_loads(*best) < count_loads(a) + count_loads(b) ||
                        best->folds.size() < a.folds.size() + b.folds.size() ||
                        count_loads(a) + count_loads(b) == 0 ||
                        buffers_written(a) == buffers_written(b);
    if (shares || prefers(product(tracer, extents_of(tracer, joined(host.parallel, host.inner))) <=
                          few_points))
        return best;
    return std::nullopt;
}

/// Whether a further pass over the group's rows would find them on the chip.
bool keeps_rows(const Task& group, const DeviceLimits& limits, Tracer& tracer) {
    return !group.kernel.inner.empty() && !is_scan(group.kernel) &&
           prefers(product(tracer, extents_of(tracer, group.kernel.inner)) <=
                   cuda::longest_row_on_chip(limits, group.reduces_last_axes));
}

std::vector<Task> merge_once(std::vector<Task> tasks, const Target& target) {
    std::vector<Task> groups;
    std::map<BufferId, std::size_t> ready_at;  // the first group that may read each buffer
    for (Task& task : tasks) {
        std::size_t first = groups.size() - std::min(groups.size(), candidates_tried);
        for (const BufferId buffer : buffers_read(task.kernel))
            first = std::max(first, ready_at[buffer]);
        const std::set<BufferId> written = task.fill      ? std::set{task.fill->buffer}
                                           : task.fourier ? std::set{task.fourier->target}
                                           : task.sort    ? task.sort->results()
                                                          : buffers_written(task.kernel);

        std::size_t at =
            !task.has_kernel() || task.overwrites ? groups.size() : first - (first > 0 ? 1 : 0);
        for (; at < groups.size(); ++at) {
            Task& group = groups[at];
            if (!group.has_kernel() || group.overwrites) continue;
            const bool must_wait = at < first && reads_from(task.kernel, group.kernel) &&
                                   !keeps_rows(group, target.limits, target.tracer);
            if (must_wait && (task.kernel.folds.empty() || has_point_sinks(task.kernel))) continue;
            std::optional<Kernel> both = merged(group.kernel, task.kernel, target.tracer);
            // Where the group already has all of the task's folds, there is no further pass.
            if (!both || (must_wait && both->folds.size() > group.kernel.folds.size())) continue;
            const bool multiplies = group.multiplies_tiles || task.multiplies_tiles;
            if (multiplies && !multiplies_tiles(*both, target)) continue;
            group.multiplies_tiles = multiplies;
            group.reduces_last_axes = group.reduces_last_axes || task.reduces_last_axes;
            group.kernel = std::move(*both);
            group.sites.merge(task.sites);
            if (group.reason.find(task.reason) == std::string::npos)
                group.reason += "; " + task.reason;
            break;
        }
        if (at == groups.size()) groups.push_back(std::move(task));
        for (const BufferId buffer : written) ready_at[buffer] = std::max(ready_at[buffer], at + 1);
    }
    return groups;
}

}  // namespace

std::vector<Task> merge_siblings(std::vector<Task> tasks, const Target& target) {
    const std::size_t before = tasks.size();
    tasks = merge_once(std::move(tasks), target);
    // Two groups may have come to share what their first members did not.
    return tasks.size() < before ? merge_once(std::move(tasks), target) : std::move(tasks);
}

}  // namespace gk::plan
