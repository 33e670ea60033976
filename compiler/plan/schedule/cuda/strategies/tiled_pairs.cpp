// A reduction over all pairs whose work for a pair is a nest, as a distance in many dimensions is.
// A block takes a rectangle of rows and points. For each run of the nest it leaves the rows' and
// the points' operands in tiles of shared memory, and each thread reads a few of each for all its
// pairs.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/nest.hpp"
#include "compiler/plan/schedule/cuda/grid.hpp"
#include "compiler/plan/schedule/cuda/shared_operands.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

struct Rectangle {
    SharedOperands operands;
    int team = 1;
    int lanes = 1;  ///< a thread has this many rows, and `runs` runs of as many points
    int runs = 1;
    int rows = 1;  ///< of the block
    int points = 1;

    [[nodiscard]] int width(const SharedOperand& operand) const {
        return operand.is_of_rows ? rows : points;
    }
    /// From one point of the nest to the next, in a tile. The gap spreads a warp's stores over
    /// shared memory's banks, and keeps runs aligned.
    [[nodiscard]] int pitch(const SharedOperand& operand) const { return width(operand) + lanes; }
};

std::optional<Rectangle> choose(const Work& work) {
    const Tuning::TiledPairs& tuning = work.tuning.tiled_pairs;
    const Kernel& kernel = work.kernel;
    if (!work.accesses.has_nest || work.accesses.has_loop || !work.reduces() ||
        work.passes_again() || kernel.parallel.empty() || kernel.inner.size() > 1 ||
        work.state_bytes > tuning.most_row_bytes || kernel.has_point_sinks())
        return std::nullopt;
    std::optional<SharedOperands> operands = shared_operands(work);
    if (!operands || operands->pair_bytes > tuning.most_pair_bytes) return std::nullopt;

    Rectangle own{std::move(*operands), tuning.team, tuning.lanes};
    const int run_points = own.team * own.lanes;
    if (own.operands.pair_bytes <= tuning.pair_bytes && holds(work.length > run_points))
        own.runs = tuning.runs;
    own.rows = work.threads / own.team * own.lanes;
    own.points = own.runs * run_points;
    std::int64_t bytes = 0;
    for (const SharedOperand& operand : own.operands.all)
        bytes += own.pitch(operand) * points_a_tile * size_of(kernel.values[operand.value].dtype);
    // Half of shared memory is left for the teams' states, and a rectangle is more than half full.
    if (2 * bytes > work.limits.shared_bytes_per_block ||
        !holds(work.extent(kernel.parallel.back()) * 2 > own.rows) ||
        !holds(work.length * 2 > run_points))
        return std::nullopt;
    return own;
}

/// The kernel with its shared operands read from these buffers. It has a further parallel axis and
/// a further inner one, which are a row's and a point's place in the rectangle.
Kernel reading_tiles(const Work& work, const Rectangle& rectangle, BufferId first_tile) {
    const Kernel& kernel = work.kernel;
    KernelBuilder b(work.target.tracer, kernel.index_type);
    b.kernel.max_literal = work.tuning.blocks.tile_literal;
    const auto with_place = [&](const std::vector<Axis>& axes, std::vector<Axis>& own, int width) {
        Index coordinates;
        for (const Axis& axis : axes)
            coordinates.push_back(b.coordinate(own.emplace_back(b.new_axis(work.extent(axis)))));
        own.push_back(b.new_axis(b.tracer.size(width)));
        return coordinates;
    };
    Copier copy(b, kernel);
    copy.replace(kernel.parallel, with_place(kernel.parallel, b.kernel.parallel, rectangle.rows));
    copy.replace(kernel.inner, with_place(kernel.inner, b.kernel.inner, rectangle.points));
    for (BufferId tile = first_tile; const SharedOperand& operand : rectangle.operands.all) {
        const Axis& place = operand.is_of_rows ? b.kernel.parallel.back() : b.kernel.inner.back();
        const Affine offset =
            b.affine(b.add(kernel.values[operand.nest.point])) * rectangle.pitch(operand) +
            b.coordinate(place);
        // A tile is filled anew for each step and each run, which its offsets do not show.
        const DType type = kernel.values[operand.value].dtype;
        const Values operands{b.load(tile++, type, offset),
                              b.value(b.coordinate(b.kernel.inner[0])),
                              b.add(kernel.values[operand.nest.run])};
        const ValueId read = b.add({ValueKind::after, type, operands});
        copy.replace(std::array{operand.value}, std::array{read});
    }
    copy.copy_sinks();
    return std::move(b.kernel);
}

/// How many blocks share each rectangle's rows.
std::optional<Size> parts_of(const Work& work, Size groups, Size steps) {
    const Tuning::TiledPairs& tuning = work.tuning.tiled_pairs;
    const Size wanted = work.target.tracer.size(
        std::min(work.limits.processors * tuning.resident_blocks * tuning.waves, stream_counters));
    const Size parts = min(wanted / groups, steps / tuning.least_steps);
    return holds(parts > 1) ? std::optional(parts) : std::nullopt;
}

class RectangleLayout {
public:
    RectangleLayout(const Work& work, const Work& tiled, const Rectangle& rectangle)
        : work_(work),
          rectangle_(rectangle),
          counts_(group_counts()),
          groups_(product(work.target.tracer, counts_)),
          split_(parts_of(work, groups_, ceil_div(work.length, rectangle.points))),
          parts_(split_.value_or(work.target.tracer.size(1))),
          grid_(tiled, groups_ * parts_, work.threads,
                ceil_div(work.length, parts_ * rectangle.points)),
          b_(grid_.builder) {}

    Launch build(BufferId first_tile) && {
        Schedule& schedule = grid_.schedule;
        const Size groups = work_.target.tracer.opaque(groups_);
        const Affine group = split_ ? b_.remainder(grid_.block, groups) : grid_.block;
        const Affine part = split_ ? b_.quotient(grid_.block, groups) : b_.fixed(0);
        corner_ = b_.unflatten(group, counts_);
        corner_.back() = corner_.back() * rectangle_.rows;
        first_point_ = (grid_.step * parts_ + part) * rectangle_.points;
        add_pairs();
        grid_.spread_body();
        for (BufferId tile = first_tile; const SharedOperand& operand : rectangle_.operands.all)
            schedule.tiles.push_back(filled(operand, tile++));

        schedule.team = {rectangle_.team, 1};
        schedule.resident_blocks = work_.tuning.tiled_pairs.resident_blocks;
        if (split_) {
            const auto scalar = [&](Size size) { return b_.argument(size, b_.kernel.index_type); };
            schedule.split = {b_.value(group), b_.value(part), scalar(parts_),
                              scalar(groups_ * parts_)};
        }
        const std::string description =
            fmt::format("tiled pairs{}: {} rows by {} points a block", split_ ? ", split" : "",
                        rectangle_.rows, rectangle_.points);
        return std::move(grid_).finish(description, false, write_folds).value();
    }

private:
    /// The parallel extents, with the last counted in rectangles.
    [[nodiscard]] Shape group_counts() const {
        Shape counts = extents_of(work_.target.tracer, work_.kernel.parallel);
        counts.back() = ceil_div(counts.back(), rectangle_.rows);
        return counts;
    }

    /// Makes the last coordinate that of a place in the rectangle, which may overhang its axis.
    Point within(Index first, const Affine& place, Size extent, Size multiple) {
        Affine& last = first.back();
        last += place;
        if (holds(extent % multiple == 0)) return {std::move(first)};
        extent = work_.target.tracer.opaque(extent);
        const ValueId valid = b_.less(last, extent);
        last = b_.at_most(last, extent - 1);
        return {std::move(first), valid};
    }
    Point row_at(const Affine& place) {
        return within(corner_, place, work_.extent(work_.kernel.parallel.back()),
                      work_.target.tracer.size(rectangle_.rows));
    }
    Point point_at(const Affine& place) {
        return within({first_point_}, place, work_.length, parts_ * rectangle_.points);
    }

    void add_pairs() {
        const int lanes = rectangle_.lanes;
        const Size team_size = work_.target.tracer.size(rectangle_.team);
        const Affine team = b_.quotient(grid_.thread, team_size);
        const Affine member = b_.remainder(grid_.thread, team_size);
        Spread& layout = grid_.layout;
        layout = {
            .points = {}, .folding = Spread::Folding::wide_sums, .leader = b_.less(member, 1)};
        for (int lane = 0; lane < lanes; ++lane) {
            const Affine place = team * lanes + lane;
            layout.rows.emplace_back(row_at(place)).coordinates.push_back(place);
        }
        for (int i = 0; i < rectangle_.runs * lanes; ++i) {
            const Affine place = (member + i / lanes * rectangle_.team) * lanes + i % lanes;
            layout.points.emplace_back(point_at(place)).coordinates.push_back(place);
        }
    }

    /// A thread takes runs of elements that are neighbours in the device's memory.
    Schedule::Tile filled(const SharedOperand& operand, BufferId buffer) {
        const Kernel& kernel = work_.kernel;
        const int width = rectangle_.width(operand);
        const int share = width * points_a_tile / work_.threads;
        const int lanes = std::min(rectangle_.lanes, share);
        const Size near =
            work_.target.tracer.size((operand.runs_across ? width : points_a_tile) / lanes);
        Schedule::Tile tile{buffer, rectangle_.pitch(operand) * points_a_tile,
                            b_.add(kernel.values[operand.nest.run])};
        for (int i = 0; i < share; ++i) {
            const Affine run = grid_.thread + i / lanes * work_.threads;
            Affine place = b_.quotient(run, near);
            Affine point = b_.remainder(run, near) * lanes + i % lanes;
            if (operand.runs_across) std::swap(place, point);
            Copier copy(b_, kernel);
            copy.replace(kernel.parallel, row_at(place).coordinates);
            copy.replace(kernel.inner, point_at(place).coordinates);
            copy.replace(std::array{operand.nest.point}, std::array{b_.value(point)});
            tile.offsets.push_back(b_.value(point * rectangle_.pitch(operand) + place));
            tile.values.push_back(copy(operand.value));
        }
        return tile;
    }

    const Work& work_;
    const Rectangle& rectangle_;
    Shape counts_;
    Size groups_;
    std::optional<Size> split_;
    Size parts_;
    Grid grid_;
    KernelBuilder& b_;
    Index corner_;  ///< the block's first row
    Affine first_point_;
};

Launch schedule(const Work& work) {
    const Rectangle rectangle = choose(work).value();
    std::vector<Buffer>& buffers = work.target.plan.buffers;
    const BufferId first_tile = buffers.size();
    for (const SharedOperand& operand : rectangle.operands.all) {
        buffers.push_back({Buffer::Kind::tile, work.kernel.values[operand.value].dtype,
                           work.target.tracer.size(0).id});
    }
    const Kernel tiled = reading_tiles(work, rectangle, first_tile);
    return RectangleLayout(work, Work(tiled, work.target), rectangle).build(first_tile);
}

}  // namespace

Strategy tiled_pairs() {
    return {{"tiled pairs", "tiled pairs, split"},
            [](const Work& work) { return choose(work).has_value(); },
            schedule};
}

}  // namespace gk::plan::cuda
