// Scans down the columns of an array: neighbouring threads take neighbouring columns.
#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/columns.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.scans() && runs_across(work); }

/// How many threads go across a block.
int block_width(const Work& work, int lanes) {
    const Tuning::ColumnScans& tuning = work.tuning.column_scans;
    const Size across = work.rows / lanes;
    const int bytes = work.accesses.loaded_bytes();
    if (lanes > 1 && holds(across >= tuning.width)) {
        const bool has_short_runs =
            lanes * bytes < vector_bytes && holds(across >= tuning.short_run_columns);
        return has_short_runs ? tuning.short_run_width : tuning.width;
    }
    if (holds(across < warp)) return pinned(across);
    const int blocks = bytes < word_bytes ? tuning.narrow_blocks_a_row : tuning.blocks_a_row;
    return power_for(across / blocks, std::min(tuning.scalar_width, work.threads), work.threads);
}

/// A thread's stretch of a few narrow rows fills no sector, so the block stages them. An odd
/// stretch avoids conflicts between the banks of shared memory.
std::optional<Teams> staged_if_narrow(const Work& work, const Teams& direct) {
    const int lanes = direct.rows.lanes;
    if (!holds(work.rows / lanes <= direct.rows.teams) ||
        !holds(work.rows * work.accesses.loaded_bytes() <
               work.tuning.column_scans.staged_row_bytes))
        return std::nullopt;
    const std::vector<Traversal> all = traversals_across(work);
    for (int stretch = odd_up_to(direct.runs); stretch > 0 && !all.empty(); stretch -= 2) {
        if (stretch * lanes > work.most_sharing_points()) continue;
        Teams teams = direct;
        teams.runs = stretch;
        split_scan(teams, work, work.resident_blocks());
        teams.prefetches = teams.parts.has_value();
        if (stage_scan(teams, work, all)) return teams;
    }
    return std::nullopt;
}

Teams choose(const Work& work, int most_lanes) {
    const Tuning::ColumnScans& tuning = work.tuning.column_scans;
    const int lanes = column_lanes(work, std::min(most_lanes, tuning.lanes));
    const int points = lanes == 1 ? tuning.scalar_points : tuning.points;
    const int runs =
        std::clamp(std::min(points, work.most_sharing_points()) / lanes, 1, tuning.runs);
    const int width = block_width(work, lanes);

    Teams teams = lay_columns(work, {work.threads, width, lanes, runs});
    if (!teams.loops) return teams;
    teams.window = teams.span = look_back_reach(work, work.tuning.look_back.span_fraction);
    if (std::optional<Teams> staged = staged_if_narrow(work, teams)) return *staged;
    split_scan(teams, work,
               has_plenty_of_columns(work, lanes) ? blocks_in_whole_waves(work, teams, width)
                                                  : unlimited_blocks);
    teams.prefetches = teams.parts.has_value();
    if (width > tuning.spanning_width) teams.span = 1;
    return teams;
}

}  // namespace

Strategy column_scans() {
    return {{"columns", "columns, looking back", "columns, looking back, staged"},
            applies,
            choose_and_build<choose, build_teams>};
}

}  // namespace gk::plan::cuda
