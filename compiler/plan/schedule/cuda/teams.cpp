#include "compiler/plan/schedule/cuda/teams.hpp"

#include <algorithm>
#include <span>

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Each group of rows that is split needs one of the stream's counters.
bool is_worth_splitting(const Teams& teams, const Work& work, std::int64_t wanted_blocks) {
    const int parts = work.tuning.folds.least_parts;
    return holds(teams.rows.groups(work) * parts <=
                 std::min<std::int64_t>(wanted_blocks, parts * stream_counters));
}

Size steps_of(const Teams& teams, const Work& work) {
    return ceil_div(work.length / teams.lanes, teams.size * teams.runs);
}

/// Whether a point does nothing but load and store staged elements, which is harmless past the end
/// of its row.
bool touches_only_staged(const Teams& teams, const Work& work) {
    const Accesses& accesses = work.accesses;
    const auto per_point = std::ranges::count_if(accesses.all, [&](const Access& access) {
        return (access.axes & axis_set(work.kernel.inner)) != 0;
    });
    std::int64_t staged = 0;
    for (const Traversal& traversal : teams.staged) staged += traversal.bundle;
    return staged == per_point && work.kernel.only_scans() && !accesses.has_position &&
           !accesses.repeats() && !accesses.has_scatter &&
           std::ranges::count(work.kernel.sinks, Sink::Kind::fault, &Sink::kind) == 0;
}

}  // namespace

void split_reduction(Teams& teams, const Work& work, std::int64_t wanted_blocks) {
    teams.loops = true;
    if (work.passes_again() || !is_worth_splitting(teams, work, wanted_blocks)) return;
    const Size groups = teams.rows.groups(work);
    const Size steps = steps_of(teams, work);
    // Where that leaves the device part empty, a step's wait for its loads is the greater cost.
    const Size few =
        min(steps, work.target.tracer.size(wanted_blocks / work.tuning.folds.least_steps) / groups);
    const Size parts = min(work.target.tracer.size(wanted_blocks) / groups,
                           max(ceil_div(steps, work.tuning.folds.least_steps), few));
    if (!holds(parts > 1)) return;
    teams.parts = parts;
    teams.name += ", split";
}

void split_scan(Teams& teams, const Work& work, std::int64_t wanted_blocks) {
    teams.loops = true;
    if (!work.kernel.only_scans() || !is_worth_splitting(teams, work, wanted_blocks) ||
        !holds(steps_of(teams, work) > 1))
        return;
    teams.parts = steps_of(teams, work);
    teams.loops = false;
    teams.name += ", looking back";
}

bool stage(Teams& teams, const Work& work, const std::vector<Traversal>& traversals) {
    const std::int64_t points =
        teams.threads() * teams.rows.rows_per_team() * teams.runs * teams.lanes;
    const auto with_rooms = std::span(traversals).subspan(teams.shares_room ? 1 : 0);
    if (work.accesses.reads_what_it_writes ||
        !fit_in_shared_memory(with_rooms, points, work.limits))
        return false;
    teams.staged = traversals;
    teams.name += ", staged";
    return true;
}

bool stage_scan(Teams& teams, const Work& work, const std::vector<Traversal>& traversals) {
    const Traversal& first = traversals.front();
    const Traversal& last = traversals.back();
    teams.shares_room = !work.accesses.repeats() && !first.is_written && last.is_written &&
                        first.point_bytes() <= last.point_bytes();
    if (!stage(teams, work, traversals)) return false;
    teams.may_overrun = (teams.loops || teams.parts) && touches_only_staged(teams, work);
    return true;
}

void finish_reduction(Teams& teams, const Work& work) {
    const bool reads_once = !work.passes_again() && teams.staged.empty();
    teams.peels = reads_once && teams.loops && !teams.realigns && !work.kernel.has_point_sinks();
    teams.fetches_widely = reads_once && !teams.prefetches;
    teams.spares_cache = work.passes_again() && teams.loops;
    // Told how few blocks will run, the compiler spends registers on loads in flight.
    if (teams.peels && teams.parts && needs_few_registers(work) && teams.resident_blocks == 0)
        teams.resident_blocks = lean_blocks(work, teams.threads());
}

bool needs_few_registers(const Work& work) {
    return work.accesses.operations <= work.tuning.folds.lean_operations &&
           work.state_bytes <= work.tuning.folds.lean_state_bytes;
}

int lean_blocks(const Work& work, int threads) {
    const int resident = work.limits.threads_per_processor / work.tuning.blocks.occupancy_fraction;
    return std::max(resident / warp / ((threads + warp - 1) / warp), 1);
}

int look_back_reach(const Work& work, int fraction) {
    return std::max(work.limits.threads_per_block / fraction, work.tuning.look_back.least);
}

}  // namespace gk::plan::cuda
