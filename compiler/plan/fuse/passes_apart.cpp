#include "compiler/plan/fuse/passes_apart.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/embedding.hpp"
#include "compiler/plan/schedule/accesses.hpp"

namespace gk::plan {
namespace {

using namespace ir;

bool has_two_passes(const Kernel& kernel, const std::vector<Dependence>& dependence) {
    const Accesses accesses(kernel);
    const auto is_first = [&](const Fold& fold) { return pass_of(fold.inputs, dependence) == 0; };
    return accesses.passes == 2 && kernel.has_point_sinks() && !kernel.scans() &&
           !accesses.repeats() && !accesses.has_position && !accesses.reads_what_it_writes &&
           std::ranges::all_of(kernel.folds, is_first) &&
           std::ranges::count(kernel.sinks, Sink::Kind::store, &Sink::kind) ==
               std::ssize(kernel.sinks);
}

/// The last values that come of the folds and are the same for a whole row.
Values handed_on(const Kernel& kernel, const std::vector<Dependence>& dependence) {
    Values roots;
    for (const Sink& sink : kernel.sinks) {
        if (sink.when == Sink::When::each_point)
            std::ranges::copy(operands_of(sink), std::back_inserter(roots));
    }
    Values found;
    needed_for(kernel, roots, [&](ValueId id) {
        const bool is_handed_on =
            dependence[id].pass > 0 && (dependence[id].axes & axis_set(kernel.inner)) == 0;
        if (is_handed_on) found.push_back(id);
        return is_handed_on;
    });
    return found;
}

}  // namespace

std::optional<PassesApart> with_passes_apart(const Kernel& kernel, const Axis& last,
                                             const Target& target) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    if (!has_two_passes(kernel, dependence)) return std::nullopt;
    const Shape rows = extents_of(target.tracer, kernel.parallel);

    KernelBuilder first(target.tracer, kernel.index_type);
    Copier to_first(first, kernel);
    const Affine stored_at =
        first.flatten(to_first.copy_axes(kernel.parallel, first.kernel.parallel), rows);
    to_first.copy_axes(kernel.inner, first.kernel.inner);

    KernelBuilder second(target.tracer, kernel.index_type);
    Copier to_second(second, kernel);
    std::vector<Axis>& axes = second.kernel.parallel;
    const Affine loaded_at = second.flatten(to_second.copy_axes(kernel.parallel, axes), rows);
    to_second.copy_axes(kernel.inner, axes);
    const std::vector<Axis> originals = joined(kernel.parallel, kernel.inner);
    const auto moved =
        axes.begin() + (std::ranges::find(originals, last.id, &Axis::id) - originals.begin());
    std::rotate(moved, moved + 1, axes.end());

    for (const ValueId id : handed_on(kernel, dependence)) {
        const DType type = kernel.values[id].dtype;
        const auto buffer = static_cast<BufferId>(target.plan.buffers.size());
        target.plan.buffers.push_back(
            {.dtype = type, .elements = target.points(kernel.parallel).id});
        const Sink sink{.when = Sink::When::per_row,
                        .buffer = buffer,
                        .offset = first.value(stored_at),
                        .values = {to_first(id)}};
        first.kernel.sinks.push_back(sink);
        to_second.replace(Values{id}, Values{second.load(buffer, type, loaded_at)});
    }
    for (const Sink& sink : kernel.sinks) {
        const bool is_second = sink.when == Sink::When::each_point;
        const Sink own = (is_second ? to_second : to_first)(sink);
        (is_second ? second : first).kernel.sinks.push_back(own);
    }
    return PassesApart{std::move(first.kernel), std::move(second.kernel)};
}

}  // namespace gk::plan
