// Reductions along the rows of a transposed operand, with a result for each point. A cluster keeps
// a few neighbouring rows in its registers. Each thread loads across those rows and stores along
// them, so the operand is read once, and in whole sectors.
#include <algorithm>
#include <optional>

#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/teams.hpp"
#include "compiler/plan/schedule/normalise.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// The widest element that is loaded across the rows, if the results run along them.
std::optional<int> turned_bytes(const Work& work) {
    const Kernel& kernel = work.kernel;
    if (!work.passes_again() || kernel.parallel.empty() || kernel.inner.size() != 1 ||
        work.accesses.repeats() || work.accesses.has_tally || work.accesses.has_scatter)
        return std::nullopt;
    int bytes = 0;
    bool stores_along = false;
    for (const Access& access : work.accesses.all) {
        if (!work.accesses.varies_fully(access)) continue;
        if (access.runs_along(kernel.inner[0])) {
            stores_along = stores_along || access.is_store;
        } else if (!access.is_store && access.runs_along(kernel.parallel.back())) {
            bytes = std::max(bytes, access.bytes);
        } else {
            return std::nullopt;
        }
    }
    return stores_along && bytes > 0 ? std::optional(bytes) : std::nullopt;
}

/// Nothing if the rows do not fit on the chip.
std::optional<Teams> fitting_teams(const Work& work) {
    const Tuning::TurningRows& tuning = work.tuning.turning_rows;
    const std::optional<int> bytes = turned_bytes(work);
    if (!bytes) return std::nullopt;
    const Size across = work.extent(work.kernel.parallel.back());
    const int rows = dividing_lanes(across, std::min(tuning.rows, vector_bytes / *bytes));
    const int lanes = dividing_lanes(work.length, work.vector_lanes(work.kernel.inner[0]));
    const int points =
        std::min(tuning.kept_bytes / *bytes, work.tuning.on_chip.work_multiple * work.most_points);
    const int runs = points / (rows * lanes);
    // With less than a word at a time, a turning copy is faster.
    if (runs == 0 || std::min(rows, lanes) * *bytes < word_bytes) return std::nullopt;

    const int blocks = work.limits.blocks_per_cluster;
    const int least_width = std::max(tuning.width, sector_bytes / (rows * *bytes));
    const int most_members = large_block(work.threads, work.limits) / least_width * blocks;
    if (!holds(work.length <= most_members * runs * lanes)) return std::nullopt;
    const Size row_runs = work.length / lanes;
    const int members = power_for(ceil_div(row_runs, runs), tuning.least_team, most_members);
    const int width =
        std::clamp(small_block(work.threads, work.limits) / members, least_width, warp / 2);
    if (!holds(across >= width * rows)) return std::nullopt;
    const int cluster = std::clamp(members * width / work.threads, 1, blocks);
    return Teams{.name = "turning rows",
                 .rows = {.teams = width, .lanes = rows},
                 .across = true,
                 .size = members / cluster,
                 .cluster = cluster,
                 .lanes = lanes,
                 .runs = pinned(ceil_div(row_runs, members)),
                 .fetches_widely = true};
}

bool applies(const Work& work) { return fitting_teams(work).has_value(); }

Launch schedule_turning(const Work& work) {
    std::optional<Launch> launch = build_teams(work, fitting_teams(work).value());
    // Results that go into a part of a larger array may not be aligned.
    return launch ? std::move(*launch) : row_reductions().schedule(work);
}

}  // namespace

bool turns_rows(const Kernel& kernel, const Target& target) {
    const Kernel normal = unroll_short_axes(normalise(kernel, target), target);
    return !target.is_small(kernel) && applies(Work(normal, target));
}

Strategy turning_rows() { return {{"turning rows"}, applies, schedule_turning}; }

}  // namespace gk::plan::cuda
