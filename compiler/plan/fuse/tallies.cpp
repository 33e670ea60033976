#include "compiler/plan/fuse/tallies.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/embedding.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

bool is_movable(const FusionGroup& group) {
    const auto* plain = std::get_if<FusionGroup::Plain>(&group.kind);
    return plain != nullptr && !plain->overwrites && !plain->multiplies_tiles &&
           !group.kernel.folds.empty() && !group.kernel.scans();
}

/// Whether all that it does at each point is to add a term to each of its sums.
bool only_sums(const Kernel& kernel) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    const auto is_plain_sum = [&](const Fold& fold) {
        return fold.kind == Fold::Kind::float_sum && fold.inputs.size() == 1 &&
               pass_of(fold.inputs, dependence) == 0;
    };
    return std::ranges::all_of(kernel.folds, is_plain_sum) && !kernel.has_point_sinks();
}

Index add_axes(KernelBuilder& b, std::vector<Axis>& axes, const Shape& extents) {
    Index point;
    for (const Size extent : extents)
        point.push_back(b.coordinate(axes.emplace_back(b.new_axis(extent))));
    return point;
}

/// The sums' terms over the whole array, rows first. Each is tallied into a buffer from `first` on.
Kernel tallying(const Kernel& sums, BufferId first, Tracer& tracer) {
    KernelBuilder b(tracer, sums.index_type);
    Copier copy(b, sums);
    copy.replace(sums.inner, add_axes(b, b.kernel.parallel, extents_of(tracer, sums.inner)));
    const Shape columns = extents_of(tracer, sums.parallel);
    const Index column = add_axes(b, b.kernel.parallel, columns);
    copy.replace(sums.parallel, column);
    for (const Fold& fold : sums.folds) {
        Sink sink{.kind = Sink::Kind::tally,
                  .buffer = first++,
                  .offset = b.value(b.flatten(column, columns)),
                  .values = copy(fold.inputs)};
        b.kernel.sinks.push_back(std::move(sink));
    }
    return std::move(b.kernel);
}

/// The same sums, of the batches' tallies.
Kernel totalling(const Kernel& sums, BufferId first, Size batches, Tracer& tracer) {
    KernelBuilder b(tracer, sums.index_type);
    Copier copy(b, sums);
    const Shape columns = extents_of(tracer, sums.parallel);
    const Index column = add_axes(b, b.kernel.parallel, columns);
    copy.replace(sums.parallel, column);
    const Affine place = add_axes(b, b.kernel.inner, {batches})[0] * product(tracer, columns) +
                         b.flatten(column, columns);
    for (std::size_t i = 0; i < sums.folds.size(); ++i) {
        Fold fold = copy.without_inputs(sums.folds[i]);
        fold.inputs = {b.load(first + i, b.dtype(fold.identity[0]), place)};
        copy.replace_folded(i, b.add_fold(std::move(fold)));
    }
    copy.copy_sinks();
    return std::move(b.kernel);
}

bool tally_in(FusionGroup& rows, FusionGroup& sums, const Target& target) {
    Tracer& tracer = target.tracer;
    const Kernel& host = rows.kernel;
    if (host.index_type != sums.kernel.index_type ||
        !same_shape(extents_of(tracer, host.parallel), extents_of(tracer, sums.kernel.inner)) ||
        !same_shape(extents_of(tracer, host.inner), extents_of(tracer, sums.kernel.parallel)))
        return false;
    const BufferId first = target.plan.buffers.size();
    const Kernel guest = tallying(sums.kernel, first, tracer);
    Kernel both =
        embed(host, guest, {joined(host.parallel, host.inner), Sink::When::each_point}, tracer);
    if (reads_from(both, host) || count_loads(both) >= count_loads(host) + count_loads(guest))
        return false;
    const std::optional<Size> batches = cuda::batches_of_tallies(both, target);
    if (!batches) return false;
    for (const Sink& tally : guest.sinks) {
        target.plan.buffers.push_back({.dtype = guest.values[tally.values[0]].dtype,
                                       .elements = (*batches * target.points(host.inner)).id});
    }
    rows.kernel = std::move(both);
    rows.sites.insert(sums.sites.begin(), sums.sites.end());
    sums.kernel = totalling(sums.kernel, first, *batches, tracer);
    return true;
}

}  // namespace

void tally_columns(FusionGroups& groups, const Target& target) {
    if (target.limits.kind != DeviceLimits::Kind::cuda || target.limits.is_generic) return;
    // Only neighbours are paired, so that nothing between them can change what the sums read.
    for (std::size_t i = 0; i + 1 < groups.size(); ++i) {
        FusionGroup& earlier = groups[i];
        FusionGroup& later = groups[i + 1];
        if (!is_movable(earlier) || !is_movable(later)) continue;
        if (only_sums(later.kernel) && tally_in(earlier, later, target)) {
            ++i;
        } else if (only_sums(earlier.kernel) && !reads_from(later.kernel, earlier.kernel) &&
                   tally_in(later, earlier, target)) {
            std::swap(earlier, later);
            ++i;
        }
    }
}

}  // namespace gk::plan
