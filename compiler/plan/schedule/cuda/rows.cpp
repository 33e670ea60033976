#include "compiler/plan/schedule/cuda/rows.hpp"

#include <algorithm>

namespace gk::plan::cuda {
namespace {

using namespace ir;

int widest_run(const Work& work, int most_lanes) {
    return std::min({work.vector_lanes(work.kernel.inner.back()), most_lanes,
                     std::max(work.most_points, work.accesses.has_random ? randoms_a_call : 1)});
}

int dividing_run(const Work& work, int widest) {
    return dividing_lanes(work.extent(work.kernel.inner.back()), widest);
}

}  // namespace

Reach direct_reach(const Work& work, int most_lanes, int vector_points) {
    const int widest = widest_run(work, most_lanes);
    // A lone row is aligned whatever its length, and its ragged end is left over.
    const bool is_lone = work.kernel.parallel.empty() && work.kernel.inner.size() == 1 &&
                         holds(work.length >= work.threads * widest);
    const int lanes = is_lone ? widest : dividing_run(work, widest);
    const int points = lanes > 1
                           ? vector_points
                           : std::min(work.tuning.rows.scalar_points, work.most_sharing_points());
    return {.threads = work.threads,
            .lanes = lanes,
            .runs = std::max(points / lanes, 1),
            .least_team = is_lone ? warp : 1,
            .covers_sectors = true};
}

std::vector<Reach> staged_reaches(const Work& work, int most_lanes,
                                  const std::vector<Traversal>& traversals, int points) {
    const Tuning::Rows& tuning = work.tuning.rows;
    const bool is_small =
        holds(work.length <= work.threads) || traversals.back().point_bytes() > vector_bytes;
    const int threads = is_small ? small_block(work.threads, work.limits) : work.threads;
    const int lanes = dividing_run(work, widest_run(work, most_lanes));
    std::vector<Reach> reaches;
    for (points = std::min(points, work.most_sharing_points()); points > 0;
         points = points * tuning.shrinking_numerator / tuning.shrinking_denominator)
        reaches.push_back({threads, lanes, std::max(points / lanes, 1)});
    return reaches;
}

std::optional<Teams> in_one_step(const Work& work, const Reach& reach) {
    const Tuning::Rows& tuning = work.tuning.rows;
    const Size row_runs = work.length / reach.lanes;
    if (!holds(row_runs <= reach.threads * reach.runs)) return std::nullopt;
    int least = reach.least_team;
    if (reach.covers_sectors) {
        const int points =
            sector_bytes / vector_bytes * work.vector_lanes(work.kernel.inner.back());
        const int threads = std::clamp(points / reach.lanes, 1, tuning.sector_threads);
        least = std::max(least, power_for(row_runs, 1, threads));
    }
    Teams teams{.size = power_for(ceil_div(row_runs, reach.runs), least, reach.threads),
                .lanes = reach.lanes};
    teams.name = teams.size > warp ? "a block a row" : "a warp a row";
    teams.runs = pinned(ceil_div(row_runs, teams.size));
    if (reach.has_odd_runs && teams.size > 1) teams.runs |= 1;
    teams.rows.teams = reach.threads / teams.size;
    if (!work.kernel.parallel.empty())
        teams.rows.copies = std::min(floor_to_power(reach.runs / teams.runs), tuning.rows_a_thread);
    return teams;
}

int points_in_flight(const Work& work) {
    const Tuning::Rows& tuning = work.tuning.rows;
    const int points =
        floor_to_power(tuning.bytes_in_flight / std::max(work.accesses.loaded_bytes(), 1));
    return std::min(std::clamp(points, tuning.least_points, tuning.most_points), work.most_points);
}

int aligned_lanes(const Work& work) {
    return dividing_lanes(work.length, work.vector_lanes(work.kernel.inner.back()));
}

bool is_read_in_order(const Work& work, const Teams& teams) {
    return !teams.loops || work.kernel.parallel.empty();
}

std::vector<Traversal> traversals_along(const Work& work) {
    std::vector<Axis> order = work.kernel.parallel;
    order.insert(order.end(), work.kernel.inner.begin(), work.kernel.inner.end());
    return find_traversals(work.kernel, order, work.target);
}

bool writes_interleaved(const Work& work, const Traversal& traversal) {
    return traversal.is_written && traversal.bundle > 1 &&
           (!work.kernel.parallel.empty() || vector_bytes % traversal.point_bytes() != 0);
}

bool has_short_ragged_rows(const Work& work, const Traversal& traversal, int lanes) {
    const bool has_short_runs = lanes * traversal.bytes < work.tuning.rows.least_unstaged_run_bytes;
    return (traversal.is_written || has_short_runs) && holds(work.length <= work.threads) &&
           !holds(work.length * traversal.point_bytes() % sector_bytes == 0);
}

}  // namespace gk::plan::cuda
