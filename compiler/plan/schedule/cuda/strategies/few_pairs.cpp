// A small product, or another reduction in which every load serves many rows. Sharing the loads
// would leave the work to a few blocks, so each thread takes a few terms of one row.
#include <algorithm>

#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) {
    const Tuning::FewPairs& tuning = work.tuning.few_pairs;
    return work.shares_all_loads() && !work.accesses.repeats() &&
           !work.target.is_small(work.kernel) &&
           holds(work.rows * work.length <= most_few_pairs(work.limits)) &&
           holds(work.length <= tuning.steps * tuning.points * warp);
}

Teams choose(const Work& work, int /*most_lanes*/) {
    const int points = std::min(work.tuning.few_pairs.points, work.most_sharing_points());
    const int size = power_for(ceil_div(work.length, points), 1, warp);
    const auto runs_along_rows = [&](const Access& access) {
        return !access.is_store && access.runs_along(work.kernel.parallel.back());
    };
    Teams teams{.name = "few pairs",
                .rows = {.teams = work.threads / size},
                .across = std::ranges::any_of(work.accesses.all, runs_along_rows),
                .size = size,
                .runs = points};
    teams.loops = !holds(work.length <= size * points);
    // Told how few blocks will run, the compiler spends registers on loads in flight.
    if (needs_few_registers(work)) teams.resident_blocks = lean_blocks(work, teams.threads());
    return teams;
}

}  // namespace

Strategy few_pairs() { return {{"few pairs"}, applies, choose_and_build<choose, build_teams>}; }

}  // namespace gk::plan::cuda
