#include "compiler/plan/schedule/cpu/strips.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cpu/task_writer.hpp"
#include "compiler/plan/schedule/spread.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;

/// GCC 12 leaves a loop scalar if it has several choices that are the same for all lanes, as at a
/// pad's outer edges. They become masks.
Kernel with_masks(const Kernel& kernel, const Axis& along, Tracer& tracer) {
    const std::vector<Dependence> dependence = dependence_of(kernel);
    const auto varies = [&](ValueId id) { return has(dependence[id].axes, along); };
    KernelBuilder b(tracer, kernel.index_type);
    Copier copy(b, kernel, [&](ValueId original, const Value& value) -> std::optional<ValueId> {
        if (value.kind != ValueKind::apply || value.op != Op::select ||
            (value.dtype != DType::f32 && value.dtype != DType::f64) || !varies(original) ||
            varies(kernel.values[original].operands[0]))
            return std::nullopt;
        const DType bits = value.dtype == DType::f32 ? DType::u32 : DType::u64;
        const ValueId mask = b.apply(Op::negate, {b.cast(value.operands[0], bits)});
        const auto kept = [&](ValueId x, ValueId where) {
            return b.apply(Op::bit_and, {b.apply(Op::bitcast, bits, {x}), where});
        };
        const ValueId chosen = kept(value.operands[1], mask);
        const ValueId other = kept(value.operands[2], b.apply(Op::bit_not, {mask}));
        return b.apply(Op::bitcast, value.dtype, {b.apply(Op::bit_or, {chosen, other})});
    });
    copy.copy_axes();
    copy.copy_sinks();
    return std::move(b.kernel);
}

class TaskLayout {
public:
    TaskLayout(const Work& work, const Strips& strips)
        : work_(work),
          kernel_(work.kernel),
          target_(work.target),
          strips_(strips),
          b_(target_.tracer, kernel_.index_type),
          tasks_{.point_weight = work.accesses.repeats() ? tuning.tasks.typical_passes : 1} {}

    Launch build() && {
        Spread layout{.folding = Spread::Folding::wide_moments};
        const Size row_strips = add_axes(kernel_.parallel, b_.kernel.parallel, tasks_.rows,
                                         strips_.row_width, layout.rows.emplace_back());
        Size inner_strips = target_.tracer.size(1);
        if (work_.has_folds())
            inner_strips = add_axes(kernel_.inner, b_.kernel.inner, tasks_.inner,
                                    strips_.inner_width, layout.points[0]);
        spread(b_, kernel_, layout);
        if (strips_.prefetches) add_prefetches();
        if (!strips_.serial && !work_.accesses.has_scatter) {
            if (!work_.has_folds()) find_interior(b_.kernel.parallel[1]);
            if (strips_.lanes_along) find_interior(b_.kernel.inner[1]);
        }

        Launch launch{.is_flat = !work_.has_folds(), .layout = std::string(strips_.name)};
        const Size wanted = wanted_tasks();
        const Size per_task = ceil_div(row_strips, wanted);
        Size tasks = ceil_div(row_strips, per_task);
        Size per_part = inner_strips;
        const Size enough = min(wanted, tuning.tasks.enough);
        if (work_.may_split() && holds(row_strips * tuning.tasks.least_parts <= enough)) {
            per_part = ceil_div(inner_strips, enough / row_strips);
            const Size parts = ceil_div(inner_strips, per_part);
            split(launch, row_strips, parts);
            tasks = tasks * parts;
        }
        tasks_.rows.per_task = scalar(per_task);
        if (work_.has_folds()) tasks_.inner.per_task = scalar(per_part);

        launch.blocks = tasks.id;
        pass_operands(launch, b_.kernel, target_, scalars_);
        launch.routine = write_task(b_.kernel, strips_, tasks_, launch, target_);
        return launch;
    }

private:
    ValueId scalar(Size size) {
        return scalars_.emplace_back(b_.argument(size, kernel_.index_type));
    }

    [[nodiscard]] Size wanted_tasks() const {
        if (work_.collides()) return target_.tracer.size(1);
        const std::int64_t cost = work_.accesses.operations * tasks_.point_weight;
        const Size points = target_.points(kernel_.parallel) * target_.points(kernel_.inner);
        return min(ceil_div(points, std::max<std::int64_t>(tuning.tasks.operations / cost, 1)),
                   tuning.tasks.most);
    }

    void split(Launch& launch, Size row_strips, Size parts) {
        std::int64_t bytes = 0;
        for (const Fold& fold : kernel_.folds)
            bytes += std::ssize(fold.identity) * Tasks::Split::part_bytes;
        tasks_.split = {scalar(parts),
                        target_.scratch(row_strips * parts * (strips_.row_width * bytes)),
                        target_.scratch(row_strips * size_of(DType::u32), true)};
        for (const BufferId id : {tasks_.split->scratch, tasks_.split->counters})
            launch.arguments.push_back({Argument::Kind::buffer, id, DType::u8, true});
        launch.layout += ", split";
    }

    /// One for each buffer that is read afresh at every point.
    void add_prefetches() {
        std::set<BufferId> fresh;
        for (const Access& access : work_.accesses.all) {
            if (!access.is_store && work_.accesses.varies_fully(access))
                fresh.insert(access.buffer);
        }
        const Accesses spread_out(b_.kernel);
        for (const Access& access : spread_out.all) {
            if (access.runs_along(b_.kernel.inner[1]) && fresh.erase(access.buffer) > 0)
                tasks_.prefetches.push_back({access.buffer, access.offset, access.bytes});
        }
    }

    /// Of the axis that the lanes go along.
    void find_interior(const Axis& axis) {
        Tasks::Interior found;
        for (const ValueId id : live_values(b_.kernel)) {
            if (b_[id].kind != ValueKind::confined) continue;
            const Values operands = b_[id].operands;
            const Affine shift = b_.affine(operands[0]) - b_.coordinate(axis);
            const Dependence varies = b_.dependence(b_.value(shift));
            if (has(varies.axes, axis) || !varies.variables.empty() || varies.pass > 0) continue;
            const ValueId first = b_.value(shift * -1);
            const ValueId end = b_.value(b_.affine(operands[1]) - shift);
            const bool is_first = found.confined.empty();
            found.first = is_first ? first : b_.apply(Op::maximum, {found.first, first});
            found.end = is_first ? end : b_.apply(Op::minimum, {found.end, end});
            found.confined.push_back(id);
        }
        if (found.confined.empty()) return;
        scalars_.insert(scalars_.end(), {found.first, found.end});
        tasks_.interior = std::move(found);
    }

    /// Makes a pair of axes, of which the second is the last of `axes` unless strips are 1 wide.
    /// Returns the number of strips.
    Size add_axes(const std::vector<Axis>& axes, std::vector<Axis>& pair, Tasks::Range& range,
                  int width, Point& point) {
        Tracer& tracer = target_.tracer;
        Shape outer = extents_of(tracer, axes);
        const bool has_last = width > 1 && !axes.empty();
        const Size length = has_last ? outer.back() : tracer.size(1);
        if (has_last) outer.pop_back();
        const Size count = product(tracer, outer);
        pair = {b_.new_axis(count), b_.new_axis(length)};
        point.coordinates = b_.unflatten(b_.coordinate(pair[0]), outer);
        if (has_last) point.coordinates.push_back(b_.coordinate(pair[1]));
        const auto extent = [&](Size size, bool is_one) {
            return is_one ? b_.value(b_.fixed(1)) : scalar(size);
        };
        range = {extent(count, outer.empty()), extent(length, !has_last)};
        return count * ceil_div(length, width);
    }

    const Work& work_;
    const Kernel& kernel_;
    const Target& target_;
    const Strips& strips_;
    KernelBuilder b_;
    Tasks tasks_;
    Values scalars_;
};

}  // namespace

Launch build_strips(const Work& work, const Strips& strips) {
    const Kernel& kernel = work.kernel;
    const std::vector<Axis>& lanes = strips.lanes_along ? kernel.inner : kernel.parallel;
    if (strips.serial || lanes.empty() ||
        std::ranges::count(kernel.values, ValueKind::confined, &Value::kind) == 0)
        return TaskLayout(work, strips).build();
    const Kernel masked = with_masks(kernel, lanes.back(), work.target.tracer);
    const Work own(masked, work.target);
    return TaskLayout(own, strips).build();
}

}  // namespace gk::plan::cpu
