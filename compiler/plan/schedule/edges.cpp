#include "compiler/plan/schedule/edges.hpp"

#include <optional>

#include "compiler/ir/copier.hpp"

namespace gk::plan {
namespace {

using namespace ir;

struct Bounds {
    Size least, most;
};

using AxisBounds = std::map<std::uint64_t, Bounds>;

/// Of a sum of the builder's axes, if it is one.
std::optional<Bounds> bounds_of(KernelBuilder& b, ValueId id, const AxisBounds& axes) {
    const Affine sum = b.affine(id);
    Bounds bounds{sum.offset, sum.offset};
    for (const auto& [term, step] : sum.terms) {
        if (b[term].kind != ValueKind::axis) return std::nullopt;
        const Bounds& own = axes.at(b[term].immediate);
        const Size first = step * own.least;
        const Size last = step * own.most;
        bounds = {bounds.least + min(first, last), bounds.most + max(first, last)};
    }
    return bounds;
}

}  // namespace

Kernel without_edges(const Kernel& kernel, const Margins& margins, Tracer& tracer) {
    KernelBuilder b(tracer, kernel.index_type);
    AxisBounds axes;
    Copier copy(b, kernel, [&](ValueId /*original*/, const Value& value) -> std::optional<ValueId> {
        const bool is_test = value.kind == ValueKind::apply && value.op == Op::less &&
                             b.dtype(value.operands[0]) == kernel.index_type;
        if (!is_test && value.kind != ValueKind::confined) return std::nullopt;
        const std::optional<Bounds> own = bounds_of(b, value.operands[0], axes);
        const std::optional<Bounds> bound = bounds_of(b, value.operands[1], axes);
        if (!own || !bound) return std::nullopt;
        const bool is_less = holds(own->most < bound->least);
        if (!is_test)
            return is_less && holds(own->least >= 0) ? std::optional(value.operands[0])
                                                     : std::nullopt;
        if (!is_less && !holds(own->least >= bound->most)) return std::nullopt;
        return b.constant(Scalar::of_bool(is_less));
    });
    copy.copy_axes();
    for (const std::vector<Axis>* some : {&b.kernel.parallel, &b.kernel.inner}) {
        for (const Axis& axis : *some) axes[axis.id] = {tracer.size(0), b.extent(axis) - 1};
    }
    for (const auto& [place, margin] : margins) {
        Bounds& bounds = axes.at(b.kernel.parallel[place].id);
        bounds = {bounds.least + margin, bounds.most - margin};
    }
    copy.copy_sinks();
    return std::move(b.kernel);
}

AxisSet axes_with_edges(const Kernel& kernel) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    AxisSet axes = 0;
    for (const ValueId id : live_values(kernel)) {
        if (kernel.values[id].kind == ValueKind::confined) axes |= dependence[id].axes;
    }
    return axes;
}

}  // namespace gk::plan
