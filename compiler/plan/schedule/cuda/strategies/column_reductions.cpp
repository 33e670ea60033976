// Reductions down the columns of an array: neighbouring threads take neighbouring columns.
#include <algorithm>

#include "compiler/plan/schedule/cuda/columns.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.reduces() && runs_across(work); }

bool is_heavy(const Work& work) {
    const Tuning::ColumnReductions& tuning = work.tuning.column_reductions;
    return !work.passes_again() && work.accesses.operations >= tuning.heavy_operations &&
           work.accesses.loaded_bytes() >= tuning.heavy_bytes;
}

/// How many rows of the array a thread takes at each step.
int runs_down(const Work& work, int lanes) {
    const Tuning::ColumnReductions& tuning = work.tuning.column_reductions;
    // Exponentials keep all of a step's points until they have its maximum, and more would spill.
    const bool is_narrow = !work.passes_again() && work.accesses.loaded_bytes() < word_bytes &&
                           std::ranges::none_of(work.kernel.folds, &Fold::sums_exponentials);
    int points = is_narrow ? tuning.narrow_points : tuning.points;
    if (is_heavy(work)) points = tuning.heavy_points;
    const bool is_light = lanes == 1 && work.accesses.operations < tuning.light_operations &&
                          holds(work.rows >= warp);
    return std::clamp(std::min(points, work.most_sharing_points()) / lanes, 1,
                      is_light ? tuning.light_runs : tuning.runs);
}

/// How many threads go across a block.
int block_width(const Work& work, int lanes, int threads) {
    const Tuning::ColumnReductions& tuning = work.tuning.column_reductions;
    const Size across = work.rows / lanes;
    if (holds(across < warp)) return pinned(across);
    if (work.passes_again()) return tuning.kept_width;
    if (lanes > 1) return warp;
    // Such work mostly stores each point too, and the parts of sectors at a block's sides cost
    // most.
    if (is_heavy(work))
        return holds(across >= tuning.heavy_blocks_a_row * threads) ? threads : warp;
    return power_for(across / tuning.blocks_a_row, warp, small_block(threads, work.limits));
}

Teams choose(const Work& work, int most_lanes) {
    if (is_heavy(work))
        most_lanes = std::min(most_lanes, work.tuning.column_reductions.heavy_lanes);
    const int lanes = column_lanes(work, most_lanes);
    const int runs = runs_down(work, lanes);
    const bool outgrows_block =
        work.passes_again() &&
        holds(work.length > longest_row_across(work.limits, work.threads, runs));
    const int threads = outgrows_block ? large_block(work.threads, work.limits) : work.threads;
    const int width = block_width(work, lanes, threads);

    Teams teams = lay_columns(work, {threads, width, lanes, runs});
    if (teams.loops) {
        const int multiple = work.kernel.has_point_sinks() && is_heavy(work) && width > warp
                                 ? work.tuning.column_reductions.heavy_wave_multiple
                                 : 1;
        split_reduction(teams, work, multiple * blocks_in_whole_waves(work, teams, width));
        if (is_heavy(work) && needs_few_registers(work))
            teams.resident_blocks = lean_blocks(work, teams.threads());
    }
    finish_reduction(teams, work);
    return teams;
}

}  // namespace

Strategy column_reductions() {
    return {{"columns", "columns, split"}, applies, choose_and_build<choose, build_teams>};
}

}  // namespace gk::plan::cuda
