#include "compiler/plan/fuse/embedding.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/fusion_groups.hpp"

namespace gk::plan {

using namespace ir;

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
        if (host.scans() == guest.scans() && same(host.parallel, guest.parallel) &&
            same(host.inner, guest.inner))
            return {{all}};
        return {};
    }
    std::vector<Embedding> found;
    for (const std::vector<Axis>& order : {all, joined(host.inner, host.parallel)}) {
        if (same(order, guest.parallel)) found.push_back({order, Sink::When::each_point});
    }
    if (!host.scans() && same(host.parallel, guest.parallel))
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

std::size_t count_loads(const Kernel& kernel) {
    return std::ranges::count(kernel.values, ValueKind::load, &Value::kind);
}

bool reads_from(const Kernel& reader, const Kernel& writer) {
    const std::set<BufferId> written = buffers_written(writer);
    return std::ranges::any_of(buffers_read(reader),
                               [&](BufferId buffer) { return written.contains(buffer); });
}

}  // namespace gk::plan
