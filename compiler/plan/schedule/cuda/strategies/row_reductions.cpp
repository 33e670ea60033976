// Reductions along contiguous rows: neighbouring threads take neighbouring points of one row.
#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/rows.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.reduces(); }

/// Keeps a row in the registers of a large block or a cluster, if it fits.
std::optional<Teams> on_chip(const Work& work, int lanes) {
    const Tuning::OnChip& tuning = work.tuning.on_chip;
    const int points = std::min(tuning.points, tuning.work_multiple * work.most_points);
    const std::int64_t longest = longest_row_along(work.limits, work.threads, points);
    if (!holds(work.length <= longest)) return std::nullopt;
    const int threads =
        power_for(ceil_div(work.length, points), work.threads, static_cast<int>(longest / points));
    const int cluster = std::min(threads / work.threads, work.limits.blocks_per_cluster);
    return Teams{.name = cluster > 1 ? "a cluster a row" : "a block a row",
                 .size = threads / cluster,
                 .cluster = cluster,
                 .lanes = lanes,
                 .runs = pinned(ceil_div(work.length / lanes, threads))};
}

/// Few rows are to be under way at once, so that the L2 cache still has much of each for its next
/// pass.
void read_again(Teams& teams, const Work& work) {
    const Tuning::ReadAgain& tuning = work.tuning.read_again;
    teams.name += ", read again";
    teams.cluster = work.limits.blocks_per_cluster;
    teams.size = large_block(work.threads, work.limits);
    const auto lies_apart = [&](const Access& access) {
        return work.accesses.varies_fully(access) && !access.runs_along(work.kernel.inner.back());
    };
    if (!needs_few_registers(work) || std::ranges::any_of(work.accesses.all, lies_apart)) return;
    const int size = std::min(work.threads * tuning.block_multiple, work.limits.threads_per_block);
    const int bytes = teams.runs * teams.lanes * work.accesses.loaded_bytes();
    const int runs =
        teams.runs * (bytes < work.tuning.rows.bytes_in_flight ? tuning.run_multiple : 1);
    const std::int64_t step = std::int64_t{teams.cluster} * size * runs * teams.lanes;
    if (!holds(work.length >= step * tuning.least_steps)) return;
    teams.size = size;
    teams.runs = runs;
}

Teams in_steps(const Work& work, const Reach& reach, int runs) {
    Teams teams{.name = "long rows", .size = reach.threads, .lanes = reach.lanes, .runs = runs};
    if (work.passes_again()) read_again(teams, work);
    split_reduction(teams, work, work.resident_blocks());
    return teams;
}

std::optional<Teams> staged(const Work& work, int most_lanes) {
    const Tuning::Rows& tuning = work.tuning.rows;
    const std::vector<Traversal> all = traversals_along(work);
    if (all.empty()) return std::nullopt;
    const int lanes = aligned_lanes(work);
    const auto leaves_gaps = [&](const Traversal& each) {
        return writes_interleaved(work, each) || has_short_ragged_rows(work, each, lanes);
    };
    if (std::ranges::none_of(all, leaves_gaps)) return std::nullopt;
    const int points = all[0].bytes == 1 ? tuning.staged_byte_points : tuning.staged_points;
    for (const Reach& reach : staged_reaches(work, most_lanes, all, points)) {
        std::optional<Teams> teams = in_one_step(work, reach);
        if (!teams) teams = in_steps(work, reach, reach.runs);
        // Only the first pass fills shared memory, so a second one could not take steps.
        if (!(teams->loops && work.passes_again()) && stage(*teams, work, all)) return teams;
    }
    return std::nullopt;
}

/// The runs that long rows can have once each is realigned, if those are worth it. All that a point
/// loads or stores must then lie as the rows do, unless random numbers are shared by that.
std::optional<int> realigned_lanes(const Work& work, int most_lanes) {
    const Tuning::Rows& tuning = work.tuning.rows;
    if (work.kernel.parallel.size() != 1 || work.kernel.inner.size() != 1) return std::nullopt;
    const bool has_random = work.accesses.has_random;
    const int lanes = std::min({work.vector_lanes(work.kernel.inner[0]), most_lanes,
                                std::max(work.most_points, has_random ? randoms_a_call : 1)});
    if (aligned_lanes(work) * tuning.realigning_gain > lanes ||
        !holds(work.length >= work.threads * lanes / tuning.realigning_fraction))
        return std::nullopt;
    const std::vector<Traversal> all = traversals_along(work);
    const auto per_point = std::ranges::count_if(work.accesses.all, [&](const Access& access) {
        return has_random ? work.accesses.varies_fully(access)
                          : access.varies_with(work.kernel.inner[0]);
    });
    const auto starts_aligned = [&](const Traversal& each) {
        return each.bundle == 1 && holds(each.start % lanes == 0);
    };
    return per_point == std::ssize(all) && std::ranges::all_of(all, starts_aligned)
               ? std::optional(lanes)
               : std::nullopt;
}

Teams direct(const Work& work, int most_lanes) {
    const Tuning::Rows& tuning = work.tuning.rows;
    const int points = work.passes_again() ? std::min(tuning.kept_points, work.most_points)
                                           : points_in_flight(work);
    const std::optional<int> realigned = realigned_lanes(work, most_lanes);
    const Reach reach = realigned ? Reach{.threads = work.threads,
                                          .lanes = *realigned,
                                          .runs = std::max(points / *realigned, 1),
                                          .least_team = warp}
                                  : direct_reach(work, most_lanes, points);
    std::optional<Teams> teams = in_one_step(work, reach);
    if (!teams && work.passes_again()) teams = on_chip(work, reach.lanes);
    if (!teams) teams = in_steps(work, reach, std::min(floor_to_power(reach.runs), tuning.runs));
    teams->realigns = realigned.has_value();
    if (realigned) {
        teams->name += ", realigned";
        teams->rows.copies = 1;
    }
    const bool waits =
        work.passes_again() || reach.lanes < work.vector_lanes(work.kernel.inner.back());
    teams->prefetches = waits && is_read_in_order(work, *teams);
    return *teams;
}

Teams choose(const Work& work, int most_lanes) {
    std::optional<Teams> teams = staged(work, most_lanes);
    if (!teams) teams = direct(work, most_lanes);
    finish_reduction(*teams, work);
    return *teams;
}

}  // namespace

Strategy row_reductions() {
    return {{"a warp a row", "a warp a row, staged", "a block a row", "a cluster a row",
             "long rows", "long rows, split", "long rows, read again", "a block a row, realigned"},
            applies,
            choose_and_build<choose, build_teams>};
}

}  // namespace gk::plan::cuda
