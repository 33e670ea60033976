#include "compiler/plan/schedule/normalise.hpp"

#include <algorithm>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/cuda/hardware.hpp"
#include "compiler/plan/schedule/spread.hpp"
#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Moves the axis that most traffic runs along to the end. Returns whether that changed the order.
bool order(std::vector<Axis>& axes, const Accesses& accesses) {
    const auto best = std::max_element(
        axes.rbegin(), axes.rend(),
        [&](const Axis& a, const Axis& b) { return accesses.weight(a) < accesses.weight(b); });
    if (best == axes.rbegin()) return false;
    std::rotate(best.base() - 1, best.base(), axes.end());
    return true;
}

/// Where every load serves many rows, as a convolution's do, and none runs along the last inner
/// axis, moves one that some load does run along to the end. Returns whether there was one.
bool order_shared(std::vector<Axis>& inner, const Accesses& accesses) {
    const auto best = std::find_if(inner.rbegin(), inner.rend(), [&](const Axis& axis) {
        return std::ranges::any_of(accesses.all,
                                   [&](const Access& access) { return access.runs_along(axis); });
    });
    if (accesses.loaded_bytes() > 0 || best == inner.rbegin() || best == inner.rend()) return false;
    std::rotate(best.base() - 1, best.base(), inner.end());
    return true;
}

/// Strategies without folds expect the results to run along the last axis. Where the order was
/// chosen for a fold's transposed operand, this moves theirs back there, if it is long.
void order_as_stored(Kernel& kernel, const Target& target) {
    const Accesses accesses(kernel);
    const auto store = std::ranges::find(accesses.all, true, &Access::is_store);
    if (store == accesses.all.end() || kernel.parallel.empty() ||
        store->runs_along(kernel.parallel.back()))
        return;
    const auto own = std::ranges::find_if(kernel.parallel, [&](const Axis& axis) {
        return store->runs_along(axis) && holds(target.tracer.at(axis.extent) >= cuda::warp);
    });
    if (own != kernel.parallel.end()) std::rotate(own, own + 1, kernel.parallel.end());
}

/// Whether a step along `outer` goes as far as all the steps along `inner`, in every use of them.
bool walk_as_one(const Kernel& kernel, const Values& live, const Axis& outer, const Axis& inner,
                 Tracer& tracer) {
    return std::ranges::all_of(live, [&](ValueId id) {
        const Size far = step_along(kernel, id, outer, tracer);
        const Size near = step_along(kernel, id, inner, tracer);
        return far.is(0) == near.is(0) && allows(far == near * tracer.at(inner.extent));
    });
}

Kernel merge_axes(const Kernel& kernel, Tracer& tracer) {
    KernelBuilder builder(tracer, kernel.index_type);
    const Values live = live_values(kernel);
    const auto merge = [&](const std::vector<Axis>& axes, std::vector<Axis>& merged) {
        Point point;
        Size extent = tracer.size(1);
        for (std::size_t i = 0; i < axes.size(); ++i) {
            extent = extent * builder.extent(axes[i]);
            if (i + 1 < axes.size() && walk_as_one(kernel, live, axes[i], axes[i + 1], tracer)) {
                point.coordinates.push_back(builder.fixed(0));
                continue;
            }
            point.coordinates.push_back(builder.coordinate(
                merged.emplace_back(builder.new_axis(std::exchange(extent, tracer.size(1))))));
        }
        return point;
    };
    const Point row = merge(kernel.parallel, builder.kernel.parallel);
    spread(builder, kernel, {{row}, {merge(kernel.inner, builder.kernel.inner)}});
    return std::move(builder.kernel);
}

/// The same axes in the builder, but for `skipped`, whose coordinate is left at 0.
Point copy_axes(KernelBuilder& builder, const std::vector<Axis>& axes, std::vector<Axis>& copies,
                const Axis* skipped = nullptr) {
    Point point;
    for (const Axis& axis : axes) {
        point.coordinates.push_back(
            &axis == skipped
                ? builder.fixed(0)
                : builder.coordinate(copies.emplace_back(builder.new_axis(builder.extent(axis)))));
    }
    return point;
}

/// Whether the axis decides between operands, as that of a `stack` does.
bool is_compared(const Kernel& kernel, const Axis& axis) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    return std::ranges::any_of(live_values(kernel), [&](ValueId id) {
        const Value& value = kernel.values[id];
        return value.kind == ValueKind::apply && value.op == Op::less &&
               kernel.values[value.operands[0]].kind == ValueKind::affine &&
               dependence[id].axes == AxisSet{1} << axis.id;
    });
}

/// Whether most of a long body is the same all along the axis, as the elimination of a small solve
/// is for each of its unknowns. A GPU's threads would each do all that again.
bool is_mostly_shared(const Kernel& kernel, const Axis& axis, const Target& target) {
    if (target.limits.kind != DeviceLimits::Kind::cuda || !kernel.folds.empty()) return false;
    const std::vector<Dependence> dependence = dependence_of(kernel);
    int own = 0;
    int shared = 0;
    for (const ValueId id : live_values(kernel)) {
        if (dependence[id].axes != 0) ++(has(dependence[id].axes, axis) ? own : shared);
    }
    return shared >= std::max(own, Unrolling::shared_values);
}

/// Only once it is unrolled does it show how much of a `stack` each copy leaves out.
std::optional<Kernel> if_small_enough(Kernel unrolled, const Accesses& before,
                                      bool is_known_to_be) {
    if (!is_known_to_be &&
        Accesses(unrolled).operations > Unrolling::stacked_operations + before.operations)
        return std::nullopt;
    return unrolled;
}

/// A row that one thread does best alone: shorter than a memory transaction, or not contiguous.
std::optional<Kernel> unroll_inner(const Kernel& kernel, const Target& target) {
    const std::optional<std::int64_t> count = target.points(kernel.inner).constant();
    if (kernel.folds.empty() || !count) return std::nullopt;
    const Accesses accesses(kernel);
    const bool has_teams =
        target.limits.kind == DeviceLimits::Kind::cuda && kernel.inner.size() == 1;
    const int row_weight = kernel.parallel.empty() ? 0 : accesses.weight(kernel.parallel.back());
    const int weight = accesses.weight(kernel.inner.back());
    const bool is_contiguous = has_teams && weight > 0 && *count >= Unrolling::team_row_points &&
                               *count * weight >= cuda::sector_bytes && weight > row_weight;
    const bool is_window = target.limits.kind == DeviceLimits::Kind::cuda &&
                           kernel.inner.size() > 1 && !kernel.parallel.empty() &&
                           accesses.slides(kernel.parallel.back(), kernel.inner.back());
    const bool is_small = *count * accesses.operations <=
                          (is_window ? Unrolling::window_operations : Unrolling::operations);
    if (is_contiguous || *count > (is_window ? Unrolling::window_points : Unrolling::row_points) ||
        !(is_small || (kernel.inner.size() == 1 && is_compared(kernel, kernel.inner[0]))))
        return std::nullopt;

    KernelBuilder builder(target.tracer, kernel.index_type);
    Spread layout{{copy_axes(builder, kernel.parallel, builder.kernel.parallel)},
                  {},
                  {},
                  Spread::Folding::inlined};
    for (std::int64_t i = 0; i < *count; ++i) {
        layout.points.push_back(
            {builder.unflatten(builder.fixed(i), extents_of(target.tracer, kernel.inner))});
    }
    spread(builder, kernel, layout);
    return if_small_enough(std::move(builder.kernel), accesses, is_small);
}

/// Whether a short last axis stands in the way of vectors. On a GPU it does so where single
/// bytes are not loaded in the order of the points, as with three channels of four, or a mix of
/// channels.
bool spoils_vectors(const Kernel& kernel, const Accesses& accesses, const Target& target) {
    const std::vector<Axis>& axes = kernel.parallel;
    if (axes.size() < 2) return false;
    if (target.limits.kind == DeviceLimits::Kind::cpu) return true;
    return kernel.folds.empty() && std::ranges::any_of(accesses.all, [&](const Access& access) {
               return !access.is_store && access.bytes == 1 &&
                      (access.runs_along(axes.back()) || !access.varies_with(axes.back())) &&
                      access.runs_along(axes[axes.size() - 2]) &&
                      !walk_as_one(kernel, {access.offset}, axes[axes.size() - 2], axes.back(),
                                   target.tracer);
           });
}

/// Whether a GPU's kernel transposes an operand, but for a short last axis that leaves no room for
/// a tile.
bool hides_transposition(const Kernel& kernel, const Accesses& accesses, const Target& target) {
    const std::vector<Axis>& axes = kernel.parallel;
    if (target.limits.kind != DeviceLimits::Kind::cuda || !kernel.folds.empty() || axes.size() < 3)
        return false;
    return std::ranges::any_of(accesses.all, [&](const Access& access) {
        return !access.is_store && accesses.varies_fully(access) && access.adjacent != 0 &&
               !access.runs_along(axes[axes.size() - 2]) && !access.runs_along(axes.back());
    });
}

/// Rows that share work or a memory transaction become one, with their states side by side.
std::optional<Kernel> unroll_parallel(const Kernel& kernel, const Target& target) {
    const Accesses accesses(kernel);
    for (const Axis& axis : kernel.parallel) {
        const std::optional<std::int64_t> count = target.tracer.at(axis.extent).constant();
        if (!count || *count * state_bytes(kernel) > Unrolling::state_bytes) continue;
        const bool is_small = *count * accesses.operations <= Unrolling::operations;
        const auto is_shared = [&](const Access& access) {
            const bool per_point = (access.axes & axis_set(kernel.inner)) != 0;
            return per_point && (!access.varies_with(axis) || access.runs_along(axis));
        };
        const bool pays = is_small && *count <= Unrolling::sharing_rows &&
                          ((&axis == &kernel.parallel.back() &&
                            (spoils_vectors(kernel, accesses, target) ||
                             hides_transposition(kernel, accesses, target))) ||
                           std::ranges::any_of(accesses.all, is_shared));
        const auto saves_work = [&] {
            return is_compared(kernel, axis) || is_mostly_shared(kernel, axis, target);
        };
        if (!pays && !(*count <= Unrolling::stacked_rows && saves_work())) continue;

        KernelBuilder builder(target.tracer, kernel.index_type);
        Point row = copy_axes(builder, kernel.parallel, builder.kernel.parallel, &axis);
        Spread layout{{}, {copy_axes(builder, kernel.inner, builder.kernel.inner)}};
        for (std::int64_t i = 0; i < *count; ++i) {
            row.coordinates[&axis - kernel.parallel.data()] = builder.fixed(i);
            layout.rows.push_back(row);
        }
        spread(builder, kernel, layout);
        if (std::optional<Kernel> jammed =
                if_small_enough(std::move(builder.kernel), accesses, is_small))
            return jammed;
    }
    return std::nullopt;
}

}  // namespace

Kernel normalise(Kernel kernel, const Target& target) {
    if (!kernel.folds.empty()) {
        const Accesses accesses(kernel);
        order(kernel.parallel, accesses);
        if (order(kernel.inner, accesses) || order_shared(kernel.inner, accesses)) {
            for (Fold& fold : kernel.folds) fold.appended = fold.combined;
        }
    }
    return merge_axes(kernel, target.tracer);
}

Kernel unroll_short_axes(Kernel kernel, const Target& target) {
    if (target.is_small(kernel)) return kernel;
    if (std::optional<Kernel> flat = unroll_inner(kernel, target)) {
        if (target.limits.kind == DeviceLimits::Kind::cuda) order_as_stored(*flat, target);
        kernel = merge_axes(*flat, target.tracer);
    }
    while (std::optional<Kernel> jammed = unroll_parallel(kernel, target))
        kernel = merge_axes(*jammed, target.tracer);
    return kernel;
}

}  // namespace gk::plan
