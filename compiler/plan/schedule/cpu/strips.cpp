#include "compiler/plan/schedule/cpu/strips.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/plan/schedule/cpu/task_writer.hpp"
#include "compiler/plan/schedule/spread.hpp"

namespace gk::plan::cpu {
namespace {

using namespace ir;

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
    return TaskLayout(work, strips).build();
}

}  // namespace gk::plan::cpu
