#include "compiler/plan/schedule/cuda/columns.hpp"

#include <algorithm>

namespace gk::plan::cuda {

using namespace ir;

bool runs_across(const Work& work) {
    if (work.kernel.parallel.empty()) return false;
    const int along = work.accesses.weight(work.kernel.inner.back());
    const int across = work.accesses.weight(work.kernel.parallel.back());
    if (along != across) return across > along;
    return along > 0 && (holds(work.rows > work.length) || !traversals_across(work).empty());
}

std::vector<Traversal> traversals_across(const Work& work) {
    std::vector<Axis> order = work.kernel.inner;
    order.insert(order.end(), work.kernel.parallel.begin(), work.kernel.parallel.end());
    return find_traversals(work.kernel, order, work.target);
}

int column_lanes(const Work& work, int most_lanes) {
    const Axis& across = work.kernel.parallel.back();
    const int states = floor_to_power(work.tuning.columns.state_bytes / work.state_bytes);
    return dividing_lanes(work.extent(across), std::min({work.vector_lanes(across), most_lanes,
                                                         work.most_points, states}));
}

bool has_plenty_of_columns(const Work& work, int lanes) {
    const int threads = work.limits.processors * work.limits.threads_per_processor;
    return holds(work.rows / lanes >= threads / work.tuning.blocks.occupancy_fraction);
}

Teams lay_columns(const Work& work, const ColumnBlock& block) {
    const Tuning::Columns& tuning = work.tuning.columns;
    const int most_threads =
        std::min(block.threads * tuning.stretch_numerator / tuning.stretch_denominator,
                 work.limits.threads_per_block);
    const int height = floor_to_power(most_threads / block.width);
    Teams teams{.name = "columns", .across = true, .runs = block.runs};
    if (!has_plenty_of_columns(work, block.lanes) || work.passes_again())
        teams.size = power_for(ceil_div(work.length, block.runs), 1, height);
    teams.rows = {.teams = block.width * (height / teams.size), .lanes = block.lanes};
    teams.loops = !holds(work.length <= teams.size * block.runs);
    if (!teams.loops) teams.runs = pinned(ceil_div(work.length, teams.size));
    return teams;
}

std::int64_t blocks_in_whole_waves(const Work& work, const Teams& teams, int width) {
    const int waves = width > warp ? work.tuning.columns.wide_waves : 1;
    return work.limits.processors * lean_blocks(work, teams.threads()) * waves;
}

}  // namespace gk::plan::cuda
