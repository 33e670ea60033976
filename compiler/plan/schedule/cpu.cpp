// Kernels on the CPU. How a sum is split depends on sizes alone, so results do not vary with the
// number of cores.
#include <algorithm>
#include <set>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/plan/schedule/spread.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// About this many simple operations make a task worth handing to another core.
constexpr std::int64_t task_operations = 1 << 18;
/// A guess at how many passes a loop makes.
constexpr int typical_passes = 64;
constexpr std::int64_t most_tasks = 1024;
/// Rows are split until there are this many tasks.
constexpr std::int64_t enough_tasks = 64;

constexpr int map_width = 4096;
constexpr int transposing_width = 64;
constexpr int column_width = 512;
constexpr int row_width = 4096;

/// A fold across rows with no more work than this at a point waits for memory. It reads several
/// long lines side by side, which keeps the hardware's prefetchers busy.
constexpr std::int64_t streaming_operations = 16;
constexpr int streaming_width = 2048;
constexpr int streamed_lines = 4;

class CpuScheduler {
public:
    CpuScheduler(const Kernel& kernel, const Target& target)
        : kernel_(kernel),
          target_(target),
          accesses_(kernel),
          b_(target.tracer, kernel.index_type) {}

    Launch run() && {
        const bool has_folds = !kernel_.folds.empty();
        const bool scans = has_folds && kernel_.folds[0].is_scan;
        const bool collides = std::ranges::any_of(kernel_.sinks, [](const Sink& sink) {
            return sink.kind == Sink::Kind::scatter && sink.combiner != Combiner::replace;
        });
        schedule_.lanes_along = has_folds && !runs_across(scans);
        schedule_.downward = !has_folds && is_transposing();
        schedule_.serial = collides || accesses_.has_loop || accesses_.has_position ||
                           (scans && schedule_.lanes_along) ||
                           std::ranges::count(kernel_.sinks, Sink::Kind::fault, &Sink::kind) > 0;

        const bool splits = has_folds && !scans && accesses_.stages == 1;
        const bool streams = splits && !schedule_.lanes_along && !schedule_.serial &&
                             accesses_.operations <= streaming_operations;
        const int inner_width = schedule_.lanes_along ? row_width : streams ? streamed_lines : 1;
        const int width = schedule_.lanes_along ? 1
                          : streams             ? streaming_width
                          : has_folds           ? column_width
                          : schedule_.downward  ? transposing_width
                                                : map_width;
        Spread layout{.folding = Spread::Folding::wide_moments};
        const Size strips = add_axes(kernel_.parallel, b_.kernel.parallel, schedule_.rows, width,
                                     layout.rows.emplace_back());
        Size pieces = target_.tracer.size(1);
        if (has_folds)
            pieces = add_axes(kernel_.inner, b_.kernel.inner, schedule_.inner, inner_width,
                              layout.points[0]);
        spread(b_, kernel_, layout);
        if (splits && schedule_.lanes_along && !schedule_.serial && !kernel_.inner.empty())
            add_prefetches();

        schedule_.point_weight = accesses_.has_loop ? typical_passes : 1;
        const std::int64_t cost = std::int64_t{accesses_.operations} * schedule_.point_weight;
        const Size points = target_.points(kernel_.parallel) * target_.points(kernel_.inner);
        const Size wanted =
            collides ? target_.tracer.size(1)
                     : min(ceil_div(points, std::max<std::int64_t>(task_operations / cost, 1)),
                           most_tasks);
        const Size per_task = ceil_div(strips, wanted);
        Size tasks = ceil_div(strips, per_task);
        Size per_part = pieces;
        Launch launch{.layout = schedule_.lanes_along ? "along rows"
                                : has_folds           ? "across rows"
                                                      : "elementwise"};
        if (splits && holds(strips * 2 <= min(wanted, enough_tasks))) {
            per_part = ceil_div(pieces, min(wanted, enough_tasks) / strips);
            const Size parts = ceil_div(pieces, per_part);
            schedule_.parts = scalar(parts);
            schedule_.scratch = target_.scratch(strips * parts * (width * 8 * state_parts()));
            schedule_.counters = target_.scratch(strips * 4, true);
            for (const BufferId id : {schedule_.scratch, schedule_.counters})
                launch.arguments.push_back({Argument::Kind::buffer, id, DType::u8, true});
            tasks = tasks * parts;
            launch.layout += ", split";
        }
        schedule_.rows.per_task = scalar(per_task);
        if (has_folds) schedule_.inner.per_task = scalar(per_part);

        launch.kernel = std::move(b_.kernel);
        launch.blocks = tasks.id;
        launch.is_flat = !has_folds;
        launch.schedule = schedule_;
        pass_operands(launch, target_, scalars_);
        return launch;
    }

private:
    ValueId scalar(Size size) {
        return scalars_.emplace_back(b_.argument(size, kernel_.index_type));
    }

    [[nodiscard]] std::int64_t state_parts() const {
        std::int64_t parts = 0;
        for (const Fold& fold : kernel_.folds) parts += std::ssize(fold.identity);
        return parts;
    }

    [[nodiscard]] bool runs_across(bool scans) const {
        if (kernel_.parallel.empty()) return false;
        const int along = accesses_.weight(kernel_.inner.back());
        const int across = accesses_.weight(kernel_.parallel.back());
        if (along != across) return across > along;
        const auto neighbours = [&](const Axis& axis) {
            return std::ranges::count_if(accesses_.all, [&](const Access& access) {
                return (access.axes & axis_set(kernel_.inner)) != 0 &&
                       (access.axes >> axis.id & 1) != 0 && (access.adjacent >> axis.id & 1) == 0;
            });
        };
        const Size rows = b_.extent(kernel_.parallel.back());
        return !scans && neighbours(kernel_.parallel.back()) <= neighbours(kernel_.inner.back()) &&
               holds(rows >= 16);
    }

    /// One for each buffer that is read afresh at every point.
    void add_prefetches() {
        std::set<BufferId> fresh;
        for (const Access& access : accesses_.all) {
            if (!access.is_store && accesses_.varies_fully(access)) fresh.insert(access.buffer);
        }
        const Accesses spread_out(b_.kernel);
        for (const Access& access : spread_out.all) {
            const bool runs_along = (access.adjacent >> b_.kernel.inner[1].id & 1) != 0;
            if (runs_along && fresh.erase(access.buffer) > 0)
                schedule_.prefetches.push_back({access.buffer, access.offset, access.bytes});
        }
    }

    [[nodiscard]] bool is_transposing() const {
        if (kernel_.parallel.size() < 2) return false;
        const auto follows = [](AxisSet axes, const Axis& axis) {
            return (axes >> axis.id & 1) != 0;
        };
        return std::ranges::any_of(accesses_.all, [&](const Access& access) {
            return accesses_.varies_fully(access) &&
                   !follows(access.adjacent, kernel_.parallel.back()) &&
                   follows(access.adjacent, kernel_.parallel[kernel_.parallel.size() - 2]);
        });
    }

    /// Makes a pair of axes, of which the second is the last of `axes` unless strips are 1 wide.
    /// Returns the number of strips.
    Size add_axes(const std::vector<Axis>& axes, std::vector<Axis>& pair,
                  CpuSchedule::Strips& strips, int width, Point& point) {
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
        strips = {extent(count, outer.empty()), extent(length, !has_last), 0, width};
        return count * ceil_div(length, width);
    }

    const Kernel& kernel_;
    const Target& target_;
    Accesses accesses_;
    KernelBuilder b_;
    CpuSchedule schedule_;
    Values scalars_;
};

}  // namespace

Launch schedule_on_cpu(const Kernel& kernel, const Target& target) {
    return CpuScheduler(kernel, target).run();
}

}  // namespace gk::plan
