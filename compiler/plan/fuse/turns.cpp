#include "compiler/plan/fuse/turns.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/fuse/embedding.hpp"
#include "compiler/plan/schedule/accesses.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// For each of the device's threads. Derived: fewer stay in the L2 cache, and take no longer than
/// one more launch does.
constexpr std::int64_t least_points = 4;
/// Derived: along a shorter axis, a warp's loads share their sectors either way.
constexpr int least_side = 32;
/// So many loads of one array make a stencil. Derived: a point and its neighbours in a plane.
constexpr int least_stencil_loads = 5;

class Turner {
public:
    Turner(FusionGroup group, const Target& target, FusionGroups& result)
        : group_(std::move(group)),
          kernel_(std::exchange(group_.kernel, {})),
          accesses_(kernel_),
          target_(target),
          tracer_(target.tracer),
          result_(result) {}

    void run() && {
        if (const std::optional<Axis> way = way_of_stencil()) {
            turn_results(*way);
        } else {
            turn_operands();
        }
    }

private:
    [[nodiscard]] bool is_long(const Axis& axis) const {
        return holds(tracer_.at(axis.extent) >= least_side);
    }

    /// The row's axis that the load runs along, if it does so in place of running along `way`.
    [[nodiscard]] std::optional<Axis> crossing(const Access& access, const Axis& way) const {
        if (access.is_store || !access.varies_with(way) || access.runs_along(way))
            return std::nullopt;
        for (const Axis& axis : kernel_.parallel) {
            if (access.runs_along(axis) && is_long(axis) && is_long(way) &&
                holds(target_.points(joined(kernel_.parallel, kernel_.inner)) >=
                      least_points * target_.limits.processors *
                          target_.limits.threads_per_processor))
                return axis;
        }
        return std::nullopt;
    }

    [[nodiscard]] bool is_sum_of_axes(ValueId offset) const {
        const Value& sum = kernel_.values[offset];
        for (std::size_t i = 2; i < sum.operands.size(); i += 2) {
            if (kernel_.values[sum.operands[i]].kind != ValueKind::axis) return false;
        }
        return sum.kind == ValueKind::affine;
    }

    /// Of a stencil all of whose large operands lie across its results.
    [[nodiscard]] std::optional<Axis> way_of_stencil() const {
        const AxisSet rows = axis_set(kernel_.parallel);
        const auto stores_a_row = [&](const Sink& sink) {
            return sink.kind == Sink::Kind::store && !sink.guard && is_sum_of_axes(sink.offset) &&
                   (kernel_.inner.empty() || sink.when == Sink::When::per_row);
        };
        if (std::holds_alternative<Sort>(group_.kind) || kernel_.parallel.size() < 2 ||
            accesses_.has_position || !std::ranges::all_of(kernel_.sinks, stores_a_row))
            return std::nullopt;
        std::optional<Axis> way;
        std::map<BufferId, int> loads;
        for (const Access& access : accesses_.all) {
            if (access.is_store || (access.axes & rows) != rows) continue;
            const std::optional<Axis> own = crossing(access, kernel_.parallel.back());
            if (!own || (way && way->id != own->id)) return std::nullopt;
            way = own;
            loads[access.buffer] += access.overlaps ? least_stencil_loads : 1;
        }
        const auto is_stencil = [](const auto& each) { return each.second >= least_stencil_loads; };
        return std::ranges::any_of(loads, is_stencil) ? way : std::nullopt;
    }

    /// Gives the builder axes like these, and has the copier put them in their place.
    Index copy_axes(KernelBuilder& b, Copier& copy, std::span<const Axis> axes,
                    std::vector<Axis>& copies) const {
        Index point;
        for (const Axis& axis : axes)
            point.push_back(b.coordinate(copies.emplace_back(b.new_axis(tracer_.at(axis.extent)))));
        copy.replace(axes, point);
        return point;
    }

    [[nodiscard]] BufferId add_buffer(DType type, std::span<const Axis> axes) const {
        target_.plan.buffers.push_back({.dtype = type, .elements = target_.points(axes).id});
        return target_.plan.buffers.size() - 1;
    }

    void add_group(Kernel kernel, std::string reason) {
        result_.push_back({group_.root, FusionGroup::Plain{}, std::move(kernel), group_.sites,
                           std::move(reason)});
    }

    /// The work goes the way of its operands, and a copy turns what it has stored.
    void turn_results(const Axis& way) {
        std::vector<Axis> order = kernel_.parallel;
        std::ranges::stable_partition(order, [&](const Axis& axis) { return axis.id != way.id; });
        const Shape extents = extents_of(tracer_, order);
        KernelBuilder work(tracer_, kernel_.index_type);
        Copier for_work(work, kernel_);
        const Index row = copy_axes(work, for_work, order, work.kernel.parallel);
        copy_axes(work, for_work, kernel_.inner, work.kernel.inner);
        KernelBuilder turn(tracer_, kernel_.index_type);
        Copier for_turn(turn, kernel_);
        Index place = copy_axes(turn, for_turn, kernel_.parallel, turn.kernel.parallel);
        const auto moved = place.begin() + (std::ranges::find(kernel_.parallel, way.id, &Axis::id) -
                                            kernel_.parallel.begin());
        std::rotate(moved, moved + 1, place.end());

        for (const Sink& sink : kernel_.sinks) {
            const DType type = kernel_.values[sink.values[0]].dtype;
            const Sink early{.when = sink.when,
                             .buffer = add_buffer(type, order),
                             .offset = work.value(work.flatten(row, extents)),
                             .values = for_work(sink.values)};
            work.kernel.sinks.push_back(early);
            const Sink late{
                .buffer = sink.buffer,
                .offset = for_turn(sink.offset),
                .values = {turn.load(early.buffer, type, turn.flatten(place, extents))}};
            turn.kernel.sinks.push_back(late);
        }
        add_group(std::move(work.kernel), "a stencil goes the way in which its operands lie");
        add_group(std::move(turn.kernel), std::move(group_.reason));
    }

    /// The axis that a sort or a kernel with folds has to go along, whatever its operands do.
    [[nodiscard]] std::optional<Axis> way_of_rows() const {
        if (kernel_.parallel.empty()) return std::nullopt;
        if (std::holds_alternative<Sort>(group_.kind)) return kernel_.parallel.back();
        const auto runs_along_rows = [&](const Access& access) {
            return accesses_.varies_fully(access) && access.runs_along(kernel_.inner.back()) &&
                   !access.overlaps;
        };
        if (kernel_.inner.empty() || !std::ranges::any_of(accesses_.all, runs_along_rows))
            return std::nullopt;
        return kernel_.inner.back();
    }

    /// Returns the dense buffer, whose axes are the kernel's.
    BufferId turned(const Access& load) {
        const DType type = part_type(target_.plan.buffers[load.buffer].dtype);
        const std::vector<Axis> axes = joined(kernel_.parallel, kernel_.inner);
        KernelBuilder b(tracer_, kernel_.index_type);
        Copier copy(b, kernel_);
        const Index point = copy_axes(b, copy, axes, b.kernel.parallel);
        const Sink sink{.buffer = add_buffer(type, axes),
                        .offset = b.value(b.flatten(point, extents_of(tracer_, axes))),
                        .values = {b.load(load.buffer, type, b.affine(copy(load.offset)))}};
        b.kernel.sinks.push_back(sink);
        add_group(std::move(b.kernel), "the next launch needs its rows to lie side by side");
        return sink.buffer;
    }

    void turn_operands() {
        const std::optional<Axis> way = way_of_rows();
        std::map<std::pair<BufferId, ValueId>, BufferId> copies;
        for (const Access& access : accesses_.all) {
            if (way && accesses_.varies_fully(access) && !access.overlaps &&
                is_sum_of_axes(access.offset) && crossing(access, *way))
                copies[{access.buffer, access.offset}] = turned(access);
        }
        group_.kernel = copies.empty() ? std::move(kernel_) : loading(copies);
        result_.push_back(std::move(group_));
    }

    /// The kernel, with each such load of a buffer at an offset taken from its copy.
    [[nodiscard]] Kernel loading(
        const std::map<std::pair<BufferId, ValueId>, BufferId>& copies) const {
        KernelBuilder b(tracer_, kernel_.index_type);
        Affine place = b.fixed(0);
        Copier copy(b, kernel_, [&](ValueId id, const Value& value) -> std::optional<ValueId> {
            if (value.kind != ValueKind::load) return std::nullopt;
            const auto found = copies.find({value.immediate, kernel_.values[id].operands[0]});
            if (found == copies.end()) return std::nullopt;
            return b.load(found->second, value.dtype, place);
        });
        Index point = copy_axes(b, copy, kernel_.parallel, b.kernel.parallel);
        std::ranges::copy(copy_axes(b, copy, kernel_.inner, b.kernel.inner),
                          std::back_inserter(point));
        place = b.flatten(point, extents_of(tracer_, joined(kernel_.parallel, kernel_.inner)));
        copy.copy_sinks();
        return std::move(b.kernel);
    }

    FusionGroup group_;
    Kernel kernel_;
    const Accesses accesses_;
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
