// A reduction in which every load serves many rows, as in a sum over all pairs of points. Each
// thread keeps several rows in registers, and shares each load among them.
#include <algorithm>

#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) {
    return work.shares_all_loads() && holds(work.rows >= work.threads);
}

bool has_rectangles(const Work& work) {
    const std::vector<Axis>& axes = work.kernel.parallel;
    const int side = work.tuning.pairs.rectangle_width;
    return axes.size() > 1 && !work.accesses.has_scatter &&
           holds(work.extent(axes.back()) >= side) &&
           holds(work.extent(axes[axes.size() - 2]) >= side);
}

RowTiling rectangle(const Work& work, int most_rows, int most_lanes) {
    const Tuning::Pairs& tuning = work.tuning.pairs;
    const int lanes = dividing_lanes(work.extent(work.kernel.parallel.back()),
                                     std::min({tuning.rectangle_lanes, most_rows, most_lanes}));
    const bool is_deep =
        holds(work.rows >= work.resident_blocks() * work.threads * tuning.deep_rectangle_depth);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = work.kernel.parallel.size() - 2,
            .width = tuning.rectangle_width,
            .depth = std::min(is_deep ? tuning.deep_rectangle_depth : tuning.rectangle_depth,
                              most_rows / lanes)};
}

/// Such operands take twice the registers.
bool loads_doubles(const Work& work) {
    return std::ranges::any_of(work.accesses.all, [&](const Access& access) {
        return !access.is_store && work.target.plan.buffers[access.buffer].dtype == DType::f64;
    });
}

/// An exact division has a branch, so the points do not overlap, and only hold their registers.
bool divides_at_each_point(const Work& work) {
    const Kernel& kernel = work.kernel;
    const std::vector<Dependence> dependence = dependence_of(kernel);
    return std::ranges::any_of(live_values(kernel), [&](ValueId id) {
        const Value& value = kernel.values[id];
        return value.kind == ValueKind::apply && value.op == Op::divide &&
               value.math != MathMode::fast &&
               kernel.values[value.operands[1]].kind != ValueKind::constant &&
               (dependence[id].axes & axis_set(kernel.inner)) != 0;
    });
}

int points_a_step(const Work& work) {
    const Tuning::Pairs& tuning = work.tuning.pairs;
    if (!loads_doubles(work) && !divides_at_each_point(work)) return tuning.points;
    return std::ranges::any_of(work.kernel.folds, &Fold::sums_exponentials)
               ? tuning.few_exponentials
               : tuning.few_points;
}

Teams choose(const Work& work, int most_lanes) {
    const Tuning::Pairs& tuning = work.tuning.pairs;
    const int operations = work.tuning.shared_work_multiple * work.tuning.folds.operations;
    const int most_pairs =
        work.accesses.has_loop ? 1 : floor_to_power(operations / work.accesses.operations);
    const int most_rows = std::min(
        {most_pairs, floor_to_power(tuning.state_bytes / work.state_bytes), tuning.most_rows});

    Teams teams{.name = "all pairs", .across = true};
    const bool in_rectangles = has_rectangles(work);
    if (in_rectangles) {
        teams.rows = rectangle(work, most_rows, most_lanes);
    } else {
        const int threads = small_block(work.threads, work.limits);
        teams.rows = {.teams = threads,
                      .copies = power_for(work.rows / (tuning.least_blocks * threads), 1,
                                          std::min(most_rows, tuning.rows))};
        // The points that a thread keeps are worth more than further warps, so it gets the
        // registers of a block that is larger by the fraction that this one is small.
        if (needs_few_registers(work))
            teams.resident_blocks = lean_blocks(work, work.tuning.blocks.small_fraction * threads);
    }
    const int points = std::clamp(most_pairs / teams.rows.rows_per_team(), 1,
                                  in_rectangles ? tuning.rectangle_points : points_a_step(work));
    teams.lanes =
        dividing_lanes(work.extent(work.kernel.inner.back()), std::min(points, most_lanes));
    teams.runs = points / teams.lanes;
    const int waves = in_rectangles ? tuning.rectangle_waves : tuning.waves;
    split_reduction(teams, work, waves * work.resident_blocks());
    if (teams.parts) teams.parts = min(*teams.parts, ceil_div(work.length, tuning.points_a_part));
    finish_reduction(teams, work);
    // A rectangle of wide totals would spill from a limited share of the registers.
    const auto adds = [](const Fold& fold) {
        return fold.kind == Fold::Kind::float_sum || fold.sums_exponentials();
    };
    if (in_rectangles && std::ranges::any_of(work.kernel.folds, adds)) teams.resident_blocks = 0;
    if (loads_doubles(work)) teams.resident_blocks /= 2;
    return teams;
}

}  // namespace

Strategy all_pairs() {
    return {{"all pairs", "all pairs, split"}, applies, choose_and_build<choose, build_teams>};
}

}  // namespace gk::plan::cuda
