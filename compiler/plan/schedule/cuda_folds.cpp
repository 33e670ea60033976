// Lays a kernel with reductions or scans over the teams that were chosen for it.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/plan/schedule/teams.hpp"

namespace gk::plan {
namespace {

using namespace ir;

class FoldLayout {
public:
    FoldLayout(const Kernel& kernel, const Target& target, Teams teams)
        : kernel_(kernel),
          target_(target),
          teams_(std::move(teams)),
          scans_(kernel.folds[0].is_scan),
          groups_(teams_.rows.groups(kernel, target)),
          parts_(teams_.parts.value_or(target.tracer.size(teams_.cluster))),
          row_runs_(target.points(kernel.inner) / teams_.lanes),
          per_step_(parts_ * (teams_.size * teams_.runs)),
          grid_(kernel, target, groups_ * parts_, teams_.size * teams_.rows.slots,
                teams_.loops ? std::optional(ceil_div(row_runs_, per_step_)) : std::nullopt),
          b_(grid_.builder) {}

    std::optional<Launch> build() && {
        CudaSchedule& schedule = grid_.schedule;
        schedule.team_size = teams_.size;
        schedule.team_stride = teams_.across ? teams_.rows.slots : 1;
        schedule.cluster = teams_.cluster;
        place_block();
        place_thread();
        grid_.layout.rows = kernel_.parallel.empty() && teams_.rows.slots == 1
                                ? std::vector<Point>{{}}
                                : grid_.rows(teams_.rows, group_, slot_);
        add_points();
        add_leftovers();
        if (teams_.size * teams_.cluster > 1)
            grid_.layout.leader = b_.less(teams_.parts ? member_ : part_ + member_, 1);
        if (teams_.loops) grid_.layout.folding = Spread::Folding::wide_sums;
        grid_.spread_body();
        if (teams_.parts) {
            const auto scalar = [&](Size size) { return b_.argument(size, kernel_.index_type); };
            schedule.split = {
                b_.value(group_),     b_.value(part_), scalar(parts_), scalar(groups_ * parts_), 0,
                scans_ ? window() : 0};
        }
        const std::string description =
            fmt::format("{}: {} threads a team, {} x {} points of {} row{} a thread", teams_.name,
                        teams_.size * teams_.cluster, teams_.runs, teams_.lanes,
                        teams_.rows.rows_per_slot(), teams_.rows.rows_per_slot() > 1 ? "s" : "");
        return std::move(grid_).finish(description, teams_.lanes * teams_.rows.lanes > 1);
    }

private:
    /// The states that a look-back holds in shared memory stay within a third of it.
    [[nodiscard]] int window() const {
        const std::int64_t bytes = (state_bytes(b_.kernel) + 4) * teams_.rows.slots;
        return std::min(floor_to_power(target_.limits.shared_bytes_per_block / 3 / bytes),
                        target_.limits.threads_per_block / 16);
    }

    /// A cluster's blocks are neighbours. The parts of split rows go side by side through memory.
    void place_block() {
        group_ = grid_.block;
        part_ = b_.fixed(0);
        if (teams_.parts) {
            const Size groups = kernel_.parallel.empty() ? groups_ : target_.tracer.opaque(groups_);
            part_ = b_.quotient(grid_.block, groups);
            group_ = b_.remainder(grid_.block, groups);
        } else if (teams_.cluster > 1) {
            group_ = b_.quotient(grid_.block, parts_);
            part_ = b_.remainder(grid_.block, parts_);
        }
    }

    void place_thread() {
        const Size divisor = target_.tracer.size(teams_.across ? teams_.rows.slots : teams_.size);
        member_ = b_.quotient(grid_.thread, divisor);
        slot_ = b_.remainder(grid_.thread, divisor);
        if (!teams_.across) std::swap(member_, slot_);
    }

    void add_points() {
        const int size = teams_.size;
        const int runs = teams_.runs;
        const Affine tile = (grid_.step * parts_ + part_) * (size * runs);
        // A scan gives each warp, or across rows each thread, a stretch of the row in one piece.
        const int together = !scans_ ? size : teams_.across ? 1 : std::min(size, 32);
        const Size divisor = target_.tracer.size(together);
        const Affine first = together == size
                                 ? tile + member_
                                 : tile + b_.quotient(member_, divisor) * (together * runs) +
                                       b_.remainder(member_, divisor);
        const bool is_exact = !kernel_.parallel.empty() && !target_.is_small(kernel_) &&
                              holds(row_runs_ % per_step_ == 0);
        grid_.layout.points.clear();
        for (int run = 0; run < runs; ++run) {
            const bool may_overhang =
                !is_exact && (teams_.loops || scans_ ||
                              !holds(row_runs_ >= (parts_ - 1) * (size * runs) + (run + 1) * size));
            std::ranges::move(
                grid_.run(kernel_.inner, first + run * together, teams_.lanes, may_overhang),
                std::back_inserter(grid_.layout.points));
        }
        if (scans_ && together > 1) grid_.layout.pieces = runs;
    }

    void add_leftovers() {
        if (teams_.lanes == 1 || !kernel_.parallel.empty() || kernel_.inner.size() > 1) return;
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
    Teams teams_;
    bool scans_;
    Size groups_, parts_, row_runs_, per_step_;
    Grid grid_;
    KernelBuilder& b_;
    Affine group_, part_, slot_, member_;
};

}  // namespace

Launch schedule_folds(const Kernel& kernel, const Target& target) {
    const Accesses accesses(kernel);
    for (int most_lanes = 16;;) {
        Teams teams = choose_teams(kernel, accesses, target, most_lanes);
        most_lanes = std::max(teams.lanes, teams.rows.lanes) / 2;
        if (std::optional<Launch> launch = FoldLayout(kernel, target, std::move(teams)).build())
            return std::move(*launch);
    }
}

}  // namespace gk::plan
