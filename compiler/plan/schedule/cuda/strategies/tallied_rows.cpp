// Reductions along rows, whose pass also sums the columns. A team takes a batch of rows in turn.
// Each thread has the same columns in all of them, and keeps their tallies in registers.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/columns.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "compiler/plan/schedule/cuda/rows.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/normalise.hpp"
#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool applies(const Work& work) { return work.accesses.has_tally; }

/// Nothing if a row does not fit a block.
std::optional<Teams> fitting_teams(const Work& work, int most_lanes) {
    const Tuning::Tallies& tuning = work.tuning.tallies;
    int bytes = 0;
    for (const Sink& sink : work.kernel.sinks) {
        if (sink.kind == Sink::Kind::tally)
            bytes += size_of(work.kernel.values[sink.values[0]].dtype);
    }
    const int points = std::min(tuning.points, floor_to_power(tuning.bytes / bytes));
    const int lanes = std::min({aligned_lanes(work), most_lanes, points});
    const int runs = points / lanes + (lanes == 1 ? points / tuning.spare_fraction : 0);
    for (const int threads : {work.threads, large_block(work.threads, work.limits)}) {
        if (auto teams = in_one_step(
                work, {.threads = threads, .lanes = lanes, .runs = runs, .least_team = warp}))
            return teams;
    }
    return std::nullopt;
}

Teams choose(const Work& work, int most_lanes) { return fitting_teams(work, most_lanes).value(); }

class Batches {
public:
    Batches(const Work& work, const Teams& teams)
        : work_(work),
          teams_(teams),
          tracer_(work.target.tracer),
          count_(count_of(work)),
          blocks_(ceil_div(count_, teams.rows.teams)),
          grid_(work, blocks_, teams.threads()),
          b_(grid_.builder) {}

    std::optional<Launch> build() && {
        Schedule& schedule = grid_.schedule;
        schedule.team = {teams_.size};
        // Scalar points would take so many registers that one block ran alone. Measured on an H200:
        // layernorm_grad of 4,097 columns takes 1,041 us, and 1,290 with no limit.
        if (teams_.lanes == 1)
            schedule.resident_blocks = large_block(work_.threads, work_.limits) / teams_.threads();
        const ValueId turn = b_.add({ValueKind::given, work_.kernel.index_type});
        schedule.own = {turn, b_.argument(ceil_div(work_.rows, count_), work_.kernel.index_type)};
        const Affine batch = lay_out(b_.affine(turn));
        grid_.spread_body();
        for (Sink& sink : b_.kernel.sinks) {
            if (sink.kind == Sink::Kind::tally) keep_in_register(sink, batch);
        }
        return std::move(grid_).finish(
            fmt::format("tallied rows: {} threads a team, {} x {} points a thread", teams_.size,
                        teams_.runs, teams_.lanes),
            teams_.lanes > 1, write);
    }

private:
    /// The schedule's own values are the turn and the count of turns, and then each tally's term
    /// and total.
    static constexpr std::size_t first_tally = 2;

    static Size count_of(const Work& work) {
        const auto tally = std::ranges::find(work.kernel.sinks, Sink::Kind::tally, &Sink::kind);
        return work.target.tracer.at(work.target.plan.buffers[tally->buffer].elements) /
               work.length;
    }

    /// Returns the team's batch. Neighbouring batches have neighbouring rows at each turn.
    Affine lay_out(const Affine& turn) {
        const Size size = tracer_.size(teams_.size);
        const Affine member = b_.remainder(grid_.thread, size);
        const Affine batch = grid_.block * teams_.rows.teams + b_.quotient(grid_.thread, size);
        grid_.layout.rows = grid_.run(work_.kernel.parallel, turn * count_ + batch, 1);
        Point& row = grid_.layout.rows[0];
        row.valid = b_.both(row.valid, b_.less(batch, count_));
        grid_.layout.points.clear();
        for (int run = 0; run < teams_.runs; ++run) {
            const bool may_overhang =
                !holds(work_.length / teams_.lanes >= (run + 1) * teams_.size);
            std::ranges::move(grid_.run(work_.kernel.inner, member + run * teams_.size,
                                        teams_.lanes, may_overhang),
                              std::back_inserter(grid_.layout.points));
        }
        grid_.layout.leader = b_.less(member, 1);
        prefetch_next_rows(turn);
        return batch;
    }

    void prefetch_next_rows(const Affine& turn) {
        if (work_.limits.architecture < prefetching_architecture ||
            !holds(count_ % teams_.rows.teams == 0))
            return;
        for (const BufferId id :
             read_in_order(work_.kernel, work_.kernel.parallel[0], work_.target)) {
            const Size elements = tracer_.at(work_.target.plan.buffers[id].elements);
            grid_.schedule.prefetches.push_back(
                {id, b_.value((turn + 1) * blocks_ + grid_.block),
                 b_.argument(elements / work_.rows * teams_.rows.teams, DType::i64),
                 b_.argument(elements, DType::i64)});
        }
    }

    /// Makes the sink store the total. Its guard is then that of the first turn.
    void keep_in_register(Sink& sink, const Affine& batch) {
        Values& own = grid_.schedule.own;
        const DType type = b_.dtype(sink.values[0]);
        const ValueId term = b_.select(sink.guard.value(), sink.values[0], b_.number(0, type));
        const ValueId total = b_.add({ValueKind::given, type, {}, own.size()});
        own.insert(own.end(), {term, total});
        sink = {.when = Sink::When::per_batch,
                .buffer = sink.buffer,
                .offset = b_.value(batch * work_.length + b_.affine(sink.offset)),
                .values = {total},
                .guard = sink.guard};
    }

    static void write(BlockWriter& w) {
        const Values& own = w.schedule.own;
        Values terms;
        Expressions totals;
        for (std::size_t i = first_tally; i < own.size(); i += 2) {
            terms.push_back(own[i]);
            totals.push_back(w.variable("tally", w.number(0, w.kernel.values[own[i]].dtype)));
        }
        w.repeat("turn", w.place(own[1]), {.unroll = 1}, [&](Expression turn) {
            w.bind_given(own[0], turn);
            write_folds(w);
            const Expressions placed = w.place(terms);
            for (std::size_t i = 0; i < totals.size(); ++i)
                w.add(program::Assign{totals[i], w.apply(Op::add, {totals[i], placed[i]})});
            // The next turn's reductions take the same shared memory.
            if (w.schedule.team.size > warp) w.add(program::Barrier{});
        });
        w.bind_given(own[0], w.number(0, w.kernel.index_type));
        for (std::size_t i = 0; i < totals.size(); ++i)
            w.bind_given(own[first_tally + 2 * i + 1], totals[i]);
        w.place_rare_sinks(Sink::When::per_batch);
    }

    const Work& work_;
    const Teams& teams_;
    Tracer& tracer_;
    Size count_, blocks_;
    Grid grid_;
    KernelBuilder& b_;
};

std::optional<Launch> build(const Work& work, const Teams& teams) {
    return Batches(work, teams).build();
}

}  // namespace

std::optional<Size> batches_of_tallies(const Kernel& kernel, const Target& target) {
    if (target.is_small(kernel)) return std::nullopt;
    const Kernel normal = normalise(kernel, target);
    const Work work(normal, target);
    const Tuning::Tallies& tuning = work.tuning.tallies;
    if (runs_across(work) || work.accesses.repeats() ||
        !holds(work.length >= warp * aligned_lanes(work)) ||
        !holds(work.length > Unrolling::row_points) || multiplies_tiles(kernel, target))
        return std::nullopt;
    const std::optional<Teams> teams = fitting_teams(work, 1);
    if (!teams) return std::nullopt;
    const std::int64_t resident = work.resident_blocks() * work.threads / teams->size;
    if (!holds(work.rows >= resident * tuning.least_rows / 2)) return std::nullopt;
    return max(ceil_div(work.rows, tuning.most_rows), min(work.rows / tuning.least_rows, resident));
}

Strategy tallied_rows() { return {{"tallied rows"}, applies, choose_and_build<choose, build>}; }

}  // namespace gk::plan::cuda
