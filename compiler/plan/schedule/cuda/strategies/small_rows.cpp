// Reductions and scans that are over before a tuned kernel would have compiled. A thread takes one
// point at each step, so that many sizes share the code.
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.has_folds() && work.target.is_small(work.kernel); }

int team_size(const Work& work) {
    if (prefers(work.length <= work.tuning.small_rows.for_a_thread)) return 1;
    return prefers(work.length <= work.tuning.small_rows.for_a_warp) ? warp : work.threads;
}

Teams choose(const Work& work, int /*most_lanes*/) {
    const int size = team_size(work);
    Teams teams{.name = "small rows", .rows = {work.threads / size}, .size = size, .loops = true};
    // A generic plan's lone row may be of any length.
    if (work.kernel.parallel.empty() && work.reduces() && !work.passes_again() &&
        size == work.threads &&
        !allows(work.length <= work.tuning.small_rows.most_points_a_thread * size)) {
        teams.parts = min(ceil_div(work.length, work.tuning.small_rows.points_a_thread * size),
                          work.resident_blocks());
    }
    return teams;
}

}  // namespace

Strategy small_rows() { return {{"small rows"}, applies, choose_and_build<choose, build_teams>}; }

}  // namespace gk::plan::cuda
