#include "compiler/plan/fuse/turns.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/embedding.hpp"
#include "compiler/plan/fuse/passes_apart.hpp"
#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// For each of the device's threads. Derived: fewer stay in the L2 cache, and take no longer than
/// one more launch does.
constexpr std::int64_t least_points = 4;
/// Derived: along a shorter axis, a warp's loads share their sectors either way.
constexpr int least_side = 32;
/// A smaller plane of the two axes stays in the L1 cache. Measured: batch_norm, with 12 KB, takes
/// 1,043 us as it lies and 1,389 with a copy. group_norm_silu, with 32 KB, takes 1,226 and 872.
constexpr int least_plane_bytes = 16 * 1024;

class Turner {
public:
    Turner(FusionGroup group, const Target& target, FusionGroups& result)
        : group_(std::move(group)),
          kernel_(std::exchange(group_.kernel, {})),
          accesses_(kernel_),
          axes_(joined(kernel_.parallel, kernel_.inner)),
          target_(target),
          tracer_(target.tracer),
          result_(result) {}

    void run() && {
        const std::optional<Axis> way = way_of_work();
        std::vector<Access> loads;
        std::ranges::copy_if(accesses_.all, std::back_inserter(loads),
                             [&](const Access& access) { return way && crosses(access, *way); });
        if (Sort* const sort = std::get_if<Sort>(&group_.kind)) {
            sort->has_crossing_keys = !loads.empty();
        } else if (way && !loads.empty() && !cuda::turns_rows(kernel_, target_)) {
            if (takes_passes_apart(loads, *way)) return;
            order_ = axes_;
            std::ranges::stable_partition(order_,
                                          [&](const Axis& axis) { return axis.id != way->id; });
            for (const Access& load : loads) copies_[{load.buffer, load.offset}] = turned(load);
        }
        group_.kernel = copies_.empty() ? std::move(kernel_) : loading_copies();
        result_.push_back(std::move(group_));
    }

private:
    [[nodiscard]] bool is_long(const Axis& axis) const {
        return holds(tracer_.at(axis.extent) >= least_side);
    }

    /// The last long axis that it runs along.
    [[nodiscard]] std::optional<Axis> way_of(const Access& access) const {
        const auto found = std::find_if(axes_.rbegin(), axes_.rend(), [&](const Axis& axis) {
            return access.runs_along(axis) && is_long(axis);
        });
        return found != axes_.rend() ? std::optional(*found) : std::nullopt;
    }

    /// The axis that a sort or a kernel with folds has to go along, whatever some operands do.
    [[nodiscard]] std::optional<Axis> way_of_work() const {
        if (kernel_.parallel.empty()) return std::nullopt;
        if (std::holds_alternative<Sort>(group_.kind)) return kernel_.parallel.back();
        if (kernel_.inner.empty()) return std::nullopt;
        std::optional<Axis> way;
        for (const Access& access : accesses_.all) {
            if (!accesses_.varies_fully(access) || access.overlaps) continue;
            if (access.is_store) return way_of(access);
            if (access.runs_along(kernel_.inner.back())) way = kernel_.inner.back();
        }
        return way;
    }

    [[nodiscard]] bool is_sum_of_axes(ValueId offset) const {
        const Value& sum = kernel_.values[offset];
        for (std::size_t i = 2; i < sum.operands.size(); i += 2) {
            if (kernel_.values[sum.operands[i]].kind != ValueKind::axis) return false;
        }
        return sum.kind == ValueKind::affine;
    }

    /// Whether it loads a large array along another axis, in place of running along `way`.
    [[nodiscard]] bool crosses(const Access& access, const Axis& way) const {
        const DeviceLimits& limits = target_.limits;
        if (access.is_store || !accesses_.varies_fully(access) || access.overlaps ||
            access.runs_along(way) || !is_sum_of_axes(access.offset))
            return false;
        const std::optional<Axis> own = way_of(access);
        return own && is_long(way) &&
               holds(tracer_.at(own->extent) * tracer_.at(way.extent) * access.bytes >=
                     least_plane_bytes) &&
               holds(target_.points(axes_) >=
                     least_points * limits.processors * limits.threads_per_processor);
    }

    /// Where all that is read lies across, reading it twice moves less than a copy does.
    bool takes_passes_apart(const std::vector<Access>& loads, const Axis& way) {
        int bytes = 0;
        for (const Access& load : loads) bytes += load.bytes;
        std::optional<PassesApart> apart = bytes == accesses_.loaded_bytes()
                                               ? with_passes_apart(kernel_, way, target_)
                                               : std::nullopt;
        if (!apart) return false;
        result_.push_back({group_.root, FusionGroup::Plain{}, std::move(apart->reducing),
                           group_.sites, "the next launch turns its rows"});
        group_.kernel = std::move(apart->elementwise);
        result_.push_back(std::move(group_));
        return true;
    }

    /// Adds the group that copies it, and returns the dense buffer.
    BufferId turned(const Access& load) {
        const DType type = part_type(target_.plan.buffers[load.buffer].dtype);
        const auto buffer = static_cast<BufferId>(target_.plan.buffers.size());
        target_.plan.buffers.push_back({.dtype = type, .elements = target_.points(order_).id});
        KernelBuilder b(tracer_, kernel_.index_type);
        Copier copy(b, kernel_);
        const Index point = copy.copy_axes(order_, b.kernel.parallel);
        const Sink sink{.buffer = buffer,
                        .offset = b.value(b.flatten(point, extents_of(tracer_, order_))),
                        .values = {b.load(load.buffer, type, b.affine(copy(load.offset)))}};
        b.kernel.sinks.push_back(sink);
        result_.push_back({group_.root, FusionGroup::Plain{}, std::move(b.kernel), group_.sites,
                           "the next launch needs its rows to lie side by side"});
        return buffer;
    }

    [[nodiscard]] Kernel loading_copies() const {
        KernelBuilder b(tracer_, kernel_.index_type);
        Affine place = b.fixed(0);
        Copier copy(b, kernel_, [&](ValueId id, const Value& value) -> std::optional<ValueId> {
            if (value.kind != ValueKind::load) return std::nullopt;
            const auto found = copies_.find({value.immediate, kernel_.values[id].operands[0]});
            if (found == copies_.end()) return std::nullopt;
            return b.load(found->second, value.dtype, place);
        });
        const Index point = copy.copy_axes();
        for (const Axis& axis : order_) {
            place = place * tracer_.at(axis.extent) +
                    point[std::ranges::find(axes_, axis.id, &Axis::id) - axes_.begin()];
        }
        copy.copy_sinks();
        return std::move(b.kernel);
    }

    FusionGroup group_;
    Kernel kernel_;
    const Accesses accesses_;
    std::vector<Axis> axes_;   ///< the kernel's
    std::vector<Axis> order_;  ///< of those in a copy
    /// By the buffer and the offset of a load.
    std::map<std::pair<BufferId, ValueId>, BufferId> copies_;
    const Target& target_;
    Tracer& tracer_;
    FusionGroups& result_;
};

}  // namespace

FusionGroups with_turning_copies(FusionGroups groups, const Target& target) {
    if (target.limits.kind != DeviceLimits::Kind::cuda || target.limits.is_generic) return groups;
    FusionGroups result;
    for (FusionGroup& group : groups) {
        const auto* plain = std::get_if<FusionGroup::Plain>(&group.kind);
        if (plain != nullptr ? !plain->overwrites && !plain->multiplies_tiles
                             : std::holds_alternative<Sort>(group.kind)) {
            Turner(std::move(group), target, result).run();
        } else {
            result.push_back(std::move(group));
        }
    }
    return result;
}

}  // namespace gk::plan
