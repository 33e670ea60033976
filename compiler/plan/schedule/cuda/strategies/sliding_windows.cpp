// A reduction over each window of a row, as in a convolution. A thread takes several neighbouring
// windows, which share nearly all their loads.
#include <algorithm>

#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/teams.hpp"
#include "compiler/plan/schedule/edges.hpp"
#include "compiler/plan/schedule/spread.hpp"
#include "compiler/plan/schedule/transfers.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

int rows_a_thread(const Work& work) {
    return std::min(work.tuning.windows.rows,
                    floor_to_power(work.tuning.pairs.state_bytes / work.state_bytes));
}

bool applies(const Work& work) {
    const Kernel& kernel = work.kernel;
    return work.reduces() && !work.passes_again() && !work.accesses.repeats() &&
           !kernel.parallel.empty() && kernel.inner.size() == 1 &&
           work.accesses.slides(kernel.parallel.back(), kernel.inner[0]) &&
           holds(work.extent(kernel.parallel.back()) >= warp * rows_a_thread(work)) &&
           holds(work.rows >= work.limits.processors * work.threads * rows_a_thread(work));
}

Teams choose(const Work& work, int most_lanes) {
    const int lanes = dividing_lanes(work.extent(work.kernel.parallel.back()),
                                     std::min(rows_a_thread(work), most_lanes));
    const int pairs = work.tuning.windows.work_multiple * work.most_points;
    Teams teams{.name = "sliding windows",
                .rows = {.teams = work.threads, .lanes = lanes},
                .across = true,
                .runs = std::clamp(pairs / lanes, 1, work.tuning.windows.points),
                .loops = true};
    finish_reduction(teams, work);
    teams.fetches_widely = false;
    teams.unrolls_last_tile = true;
    return teams;
}

/// The kernel for only `count` places along its last parallel axis, from `first` on.
Kernel part_of(const Kernel& kernel, Size first, Size count, Tracer& tracer) {
    KernelBuilder b(tracer, kernel.index_type);
    Spread layout{{{}}};
    for (const Axis& axis : kernel.parallel) {
        const bool is_last = &axis == &kernel.parallel.back();
        const Affine own = b.coordinate(
            b.kernel.parallel.emplace_back(b.new_axis(is_last ? count : b.extent(axis))));
        layout.rows[0].coordinates.push_back(is_last ? own + first : own);
    }
    layout.points = {
        {{b.coordinate(b.kernel.inner.emplace_back(b.new_axis(b.extent(kernel.inner[0]))))}}};
    spread(b, kernel, layout);
    return std::move(b.kernel);
}

/// The windows at a pad's edges, and those that do not fill a thread's share, get launches of their
/// own.
Launch schedule_windows(const Work& work) {
    const Target& target = work.target;
    const int share = rows_a_thread(work);
    const Size length = work.extent(work.kernel.parallel.back());
    const Size window = ceil_div(work.length, share) * share;
    const bool has_edges =
        std::ranges::count(work.kernel.values, ValueKind::confined, &Value::kind) > 0 &&
        holds(length >= window * work.tuning.windows.least_padded_length);
    const Size head = has_edges ? window : target.tracer.size(0);
    const Size tail = head + length % share;
    if (holds(tail == 0)) return choose_and_build<choose, build_teams>(work);
    const auto add_end = [&](Size first, Size count) {
        const Kernel end = part_of(work.kernel, first, count, target.tracer);
        Launch launch = schedule(end, target);
        launch.transfers = transfers_of(end, launch, target);
        launch.reason = "the other windows lie inside their rows, and fill whole threads";
        target.plan.steps.emplace_back(std::move(launch));
    };
    if (has_edges) add_end(target.tracer.size(0), head);
    add_end(length - tail, tail);
    Kernel most = part_of(work.kernel, head, length - head - tail, target.tracer);
    if (has_edges) most = without_edges(most, {}, target.tracer);
    return choose_and_build<choose, build_teams>(Work(most, target));
}

}  // namespace

Strategy sliding_windows() { return {{"sliding windows"}, applies, schedule_windows}; }

}  // namespace gk::plan::cuda
