// Lays a kernel with reductions or scans over the teams that were chosen for it.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

class FoldLayout {
public:
    FoldLayout(const Work& work, const Teams& teams)
        : kernel_(work.kernel),
          target_(work.target),
          tuning_(work.tuning),
          teams_(teams),
          scans_(work.scans()),
          groups_(teams_.rows.groups(work)),
          parts_(teams_.parts.value_or(target_.tracer.size(teams_.cluster))),
          row_runs_((work.length - (teams_.realigns ? teams_.lanes - 1 : 0)) / teams_.lanes),
          per_step_(parts_ * (teams_.size * teams_.runs)),
          grid_(work, groups_ * parts_, teams_.threads(),
                teams_.loops ? std::optional(ceil_div(row_runs_, per_step_)) : std::nullopt),
          b_(grid_.builder) {}

    std::optional<Launch> build() && {
        Schedule& schedule = grid_.schedule;
        schedule.team = {teams_.size, teams_.across ? teams_.rows.teams : 1};
        schedule.cluster = teams_.cluster;
        schedule.resident_blocks = teams_.resident_blocks;
        if (const Size rows = target_.points(kernel_.parallel); teams_.across && holds(rows < warp))
            grid_.specialise(rows);
        place_block();
        place_thread();
        grid_.layout.rows = kernel_.parallel.empty() && teams_.rows.teams == 1
                                ? std::vector<Point>{{}}
                                : grid_.rows(teams_.rows, group_, team_);
        add_points();
        if (teams_.peels) {
            add_last_tile();
        } else if (teams_.realigns) {
            add_ends();
        } else {
            add_leftovers();
        }
        if (teams_.prefetches) grid_.prefetch(slowest_axis());
        if (teams_.fetches_widely) schedule.fetched_widely = read_densely(kernel_, target_);
        if (teams_.spares_cache) schedule.touched_once = Accesses(kernel_).touched_once();
        for (const Traversal& traversal : teams_.staged) stage(traversal);
        schedule.shares_room = teams_.shares_room;
        if (teams_.size * teams_.cluster > 1)
            grid_.layout.leader = b_.less(teams_.parts ? member_ : part_ + member_, 1);
        if (teams_.loops) grid_.layout.folding = Spread::Folding::wide_sums;
        grid_.spread_body();
        if (teams_.parts) {
            const auto scalar = [&](Size size) { return b_.argument(size, kernel_.index_type); };
            schedule.split = {
                b_.value(group_),      b_.value(part_), scalar(parts_), scalar(groups_ * parts_), 0,
                scans_ ? window() : 0, teams_.span};
        }
        const std::string description =
            fmt::format("{}: {} threads a team, {} x {} points of {} row{} a thread", teams_.name,
                        teams_.size * teams_.cluster, teams_.runs, teams_.lanes,
                        teams_.rows.rows_per_team(), teams_.rows.rows_per_team() > 1 ? "s" : "");
        return std::move(grid_).finish(description, teams_.lanes * teams_.rows.lanes > 1,
                                       write_folds);
    }

private:
    /// The states that a look-back holds in shared memory stay within their share of it.
    [[nodiscard]] int window() const {
        const std::int64_t bytes = (state_bytes(b_.kernel) + 1) * teams_.rows.teams;
        return std::min(floor_to_power(target_.limits.shared_bytes_per_block /
                                       tuning_.look_back.memory_fraction / bytes),
                        teams_.window);
    }

    [[nodiscard]] const Axis& slowest_axis() const {
        return kernel_.parallel.empty() || (teams_.across && kernel_.parallel.size() == 1)
                   ? kernel_.inner[0]
                   : kernel_.parallel[0];
    }

    void stage(const Traversal& traversal) {
        const Size rows = target_.points(kernel_.parallel);
        const Size length = target_.points(kernel_.inner);
        const int reach = teams_.size * teams_.runs * teams_.lanes;
        const int block_rows = teams_.rows.teams * teams_.rows.rows_per_team();
        if (!teams_.across && !teams_.loops && !teams_.parts && teams_.cluster == 1) {
            grid_.stage(traversal, group_ * (length * block_rows), length * block_rows,
                        b_.fixed(rows * length), reach * block_rows);
            return;
        }
        // A step past the row's end reads its last run again, and writes nothing.
        const Affine begin = b_.at_most((grid_.step * parts_ + part_) * reach,
                                        traversal.is_written ? length : length - teams_.lanes);
        if (teams_.across) {
            grid_.stage(traversal, begin * rows, rows * reach, b_.fixed(rows * length),
                        reach * block_rows);
        } else {
            grid_.stage(traversal, group_ * length + begin, target_.tracer.size(reach),
                        group_ * length + length, reach);
        }
    }

    /// The blocks of a cluster or of a scanned row are neighbours. Other parts of split rows go
    /// side by side through memory.
    void place_block() {
        group_ = grid_.block;
        part_ = b_.fixed(0);
        if (teams_.parts && (teams_.across || !scans_ || kernel_.parallel.empty())) {
            const Size groups = kernel_.parallel.empty() ? groups_ : target_.tracer.opaque(groups_);
            part_ = b_.quotient(grid_.block, groups);
            group_ = b_.remainder(grid_.block, groups);
        } else if (teams_.parts || teams_.cluster > 1) {
            group_ = b_.quotient(grid_.block, parts_);
            part_ = b_.remainder(grid_.block, parts_);
        }
    }

    void place_thread() {
        const Size divisor = target_.tracer.size(teams_.across ? teams_.rows.teams : teams_.size);
        member_ = b_.quotient(grid_.thread, divisor);
        team_ = b_.remainder(grid_.thread, divisor);
        if (!teams_.across) std::swap(member_, team_);
    }

    /// How many of the row's points come before its first boundary.
    Affine head() {
        const Affine start = grid_.layout.rows[0].coordinates[0] * target_.points(kernel_.inner);
        return b_.quotient(start + (teams_.lanes - 1), target_.tracer.size(teams_.lanes)) *
                   teams_.lanes -
               start;
    }

    std::vector<Point> realigned_run(const Affine& run, bool may_overhang) {
        const Size runs = target_.tracer.opaque(row_runs_);
        const Affine first =
            head() + (may_overhang ? b_.at_most(run, runs - 1) : run) * teams_.lanes;
        std::vector<Point> points;
        for (int lane = 0; lane < teams_.lanes; ++lane)
            points.push_back(
                {{first + lane}, may_overhang ? std::optional(b_.less(run, runs)) : std::nullopt});
        return points;
    }

    /// Of a realigned row. They are fewer than two runs, so the first threads take one each.
    void add_ends() {
        const Size in_runs = target_.tracer.opaque(row_runs_ * teams_.lanes);
        const Size count = target_.points(kernel_.inner) - in_runs;
        const Affine own = b_.at_most(part_, 1) * teams_.size + member_;
        const Affine end = b_.at_most(own, count - 1);
        const ValueId place =
            b_.select(b_.less(end - head(), 0), b_.value(end), b_.value(end + in_runs));
        grid_.layout.leftovers = {{{b_.affine(place)}, b_.less(own, count)}};
    }

    void add_points() {
        const int size = teams_.size;
        const int runs = teams_.runs;
        const Affine tile = (grid_.step * parts_ + part_) * (size * runs);
        // A scan gives each thread a stretch of the row in one piece, or each warp if that is what
        // keeps accesses to the device's memory together.
        const int together = !scans_                                     ? size
                             : teams_.across || teams_.staged.size() > 1 ? 1
                                                                         : std::min(size, warp);
        const Size divisor = target_.tracer.size(together);
        const Affine first = together == size
                                 ? tile + member_
                                 : tile + b_.quotient(member_, divisor) * (together * runs) +
                                       b_.remainder(member_, divisor);
        const bool is_exact = teams_.peels || teams_.may_overrun ||
                              (!kernel_.parallel.empty() && !target_.is_small(kernel_) &&
                               holds(row_runs_ % per_step_ == 0));
        grid_.layout.points.clear();
        for (int run = 0; run < runs; ++run) {
            const bool may_overhang =
                !is_exact && (teams_.loops || scans_ ||
                              !holds(row_runs_ >= (parts_ - 1) * (size * runs) + (run + 1) * size));
            const Affine place = first + run * together;
            std::ranges::move(teams_.realigns
                                  ? realigned_run(place, may_overhang)
                                  : grid_.run(kernel_.inner, place, teams_.lanes, may_overhang),
                              std::back_inserter(grid_.layout.points));
        }
        if (scans_ && together > 1) grid_.layout.pieces = runs;
    }

    /// The loop takes only whole tiles, which need no guards. All parts share what is left.
    void add_last_tile() {
        const Size tiles = row_runs_ / (teams_.size * teams_.runs);
        grid_.schedule.steps =
            b_.value(b_.quotient(part_ * -1 + (target_.tracer.opaque(tiles) + parts_ - 1), parts_));
        const int lanes = kernel_.parallel.empty() || teams_.across ? 1 : teams_.lanes;
        const Size done =
            target_.tracer.opaque(tiles * (teams_.size * teams_.runs * teams_.lanes / lanes));
        if (teams_.unrolls_last_tile) {
            const Affine first = b_.fixed(target_.tracer.opaque(tiles) * teams_.runs);
            for (int i = 0; i < pinned(row_runs_ % teams_.runs); ++i)
                grid_.layout.leftovers.push_back({{first + i}});
            return;
        }
        grid_.layout.leftovers = grid_.run(
            kernel_.inner, (grid_.step * parts_ + part_) * teams_.size + member_ + done, lanes);
        if (!teams_.parts) grid_.schedule.leftover_unrolling = tuning_.folds.leftover_unrolling;
        grid_.schedule.leftover_steps = b_.argument(
            ceil_div(target_.points(kernel_.inner) / lanes - done, parts_ * teams_.size),
            kernel_.index_type);
    }

    void add_leftovers() {
        if (teams_.lanes == 1 || !teams_.staged.empty() || !kernel_.parallel.empty() ||
            kernel_.inner.size() > 1)
            return;
        if (!scans_) {
            grid_.layout.leftovers = {grid_.leftover(
                kernel_.inner, b_.at_most(part_, 1) * teams_.size + member_, teams_.lanes)};
            return;
        }
        if (holds(target_.points(kernel_.inner) % teams_.lanes == 0)) return;
        // They follow the last points of the last thread.
        const Size steps = ceil_div(row_runs_, per_step_);
        const Affine after_this = (grid_.step * parts_ + part_) * teams_.size + member_ + 1;
        const ValueId is_last =
            b_.apply(Op::bit_not, {b_.less(after_this, steps * parts_ * teams_.size)});
        for (int lane = 0; lane + 1 < teams_.lanes; ++lane) {
            Point& point = grid_.layout.leftovers.emplace_back(
                grid_.leftover(kernel_.inner, b_.fixed(lane), teams_.lanes));
            point.valid = b_.both(is_last, point.valid);
        }
    }

    const Kernel& kernel_;
    const Target& target_;
    const Tuning& tuning_;
    const Teams& teams_;
    bool scans_;
    Size groups_, parts_, row_runs_, per_step_;
    Grid grid_;
    KernelBuilder& b_;
    Affine group_, part_, team_, member_;
};

}  // namespace

std::optional<Launch> build_teams(const Work& work, const Teams& teams) {
    return FoldLayout(work, teams).build();
}

}  // namespace gk::plan::cuda
