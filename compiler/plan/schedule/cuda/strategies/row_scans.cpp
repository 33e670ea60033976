// Scans along contiguous rows: neighbouring threads take neighbouring points of one row.
#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/rows.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.scans(); }

/// Whether the rows are too few to fill the device, so that they will be split.
bool has_few_rows(const Work& work) {
    return holds(work.rows * work.tuning.folds.least_parts <= work.resident_blocks());
}

Teams in_steps(const Work& work, const Reach& reach, int runs) {
    const Tuning::LookBack& look_back = work.tuning.look_back;
    Teams teams{.name = "long rows", .size = reach.threads, .lanes = reach.lanes, .runs = runs};
    split_scan(teams, work, work.resident_blocks());
    const bool is_large = teams.size * runs * teams.lanes * work.accesses.loaded_bytes() >=
                          work.tuning.row_scans.large_tile_bytes * work.limits.threads_per_block;
    teams.span = is_large ? 1 : look_back_reach(work, look_back.span_fraction);
    teams.window = look_back_reach(
        work, is_large ? look_back.large_window_fraction : look_back.small_window_fraction);
    return teams;
}

bool leaves_gaps(const Work& work, const Traversal& traversal, int lanes) {
    const bool writes_scalars = traversal.is_written && !work.kernel.parallel.empty() && lanes == 1;
    // Without a stage, each of a thread's points has a scan of the warp to itself.
    const bool has_costly_scans = work.kernel.folds[0].identity.size() > 1;
    const bool has_lone_doubles =
        lanes == 1 && traversal.bytes > word_bytes && !work.kernel.parallel.empty();
    return writes_interleaved(work, traversal) || has_lone_doubles ||
           (writes_scalars &&
            (traversal.bytes != word_bytes || has_few_rows(work) || has_costly_scans)) ||
           has_short_ragged_rows(work, traversal, lanes);
}

/// Each thread takes a stretch in one piece, and an odd one avoids conflicts between the banks of
/// shared memory.
std::optional<Teams> staged(const Work& work, int most_lanes) {
    const std::vector<Traversal> all = traversals_along(work);
    if (all.empty()) return std::nullopt;
    const int lanes = aligned_lanes(work);
    if (std::ranges::none_of(all, [&](const auto& each) { return leaves_gaps(work, each, lanes); }))
        return std::nullopt;
    for (Reach& reach : staged_reaches(work, most_lanes, all, work.tuning.rows.staged_points)) {
        reach.has_odd_runs = true;
        std::optional<Teams> teams = in_one_step(work, reach);
        if (!teams) teams = in_steps(work, reach, odd_up_to(reach.runs));
        teams->prefetches = teams->parts.has_value();
        if (stage_scan(*teams, work, all)) return teams;
    }
    return std::nullopt;
}

bool packs(const Work& work) { return work.accesses.has_scatter && counts_flags(work.kernel); }

/// Where rows are split, large tiles keep the chain of looks back short.
int runs_of_a_step(const Work& work, const Reach& reach) {
    const Tuning::RowScans& tuning = work.tuning.row_scans;
    if (!has_few_rows(work)) return std::min(floor_to_power(reach.runs), work.tuning.rows.runs);
    const int points =
        std::min(floor_to_power(tuning.state_bytes / work.state_bytes), work.most_sharing_points());
    if (packs(work)) return std::min(points, tuning.packing_runs);
    return std::clamp(points / reach.lanes, 1, reach.lanes == 1 ? tuning.scalar_runs : tuning.runs);
}

bool takes_two_vectors(const Work& work, const Reach& reach, int most_lanes) {
    const int lanes = 2 * reach.lanes;
    return reach.lanes == work.vector_lanes(work.kernel.inner.back()) &&
           work.accesses.loaded_bytes() > word_bytes &&
           lanes <= std::min(work.tuning.row_scans.least_lanes, most_lanes) &&
           lanes * reach.runs <= work.most_sharing_points() && !has_few_rows(work) &&
           holds(work.length % lanes == 0) && holds(work.length >= warp * lanes);
}

Teams choose(const Work& work, int most_lanes) {
    if (std::optional<Teams> teams = staged(work, most_lanes)) return *teams;
    // What a mask keeps goes to neighbouring places, so neighbouring threads should store it.
    if (packs(work)) most_lanes = 1;
    Reach reach = direct_reach(work, most_lanes, points_in_flight(work));
    if (takes_two_vectors(work, reach, most_lanes)) reach.lanes *= 2;
    std::optional<Teams> teams = in_one_step(work, reach);
    if (!teams) teams = in_steps(work, reach, runs_of_a_step(work, reach));
    teams->prefetches = is_read_in_order(work, *teams);
    if (packs(work) && teams->parts && work.most_points >= teams->runs)
        teams->resident_blocks = lean_blocks(work, teams->threads());
    return *teams;
}

}  // namespace

Strategy row_scans() {
    return {{"a warp a row", "a block a row", "a block a row, staged", "long rows",
             "long rows, staged", "long rows, looking back", "long rows, looking back, staged"},
            applies,
            choose_and_build<choose, build_teams>};
}

}  // namespace gk::plan::cuda
