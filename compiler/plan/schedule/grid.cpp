#include "compiler/plan/schedule/grid.hpp"

#include <bit>

#include "compiler/plan/schedule/vectorise.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The parallel extents, with the two tiled ones counted in blocks.
Shape tile_counts(const RowTiling& tiling, const Kernel& kernel, Tracer& tracer) {
    Shape counts = extents_of(tracer, kernel.parallel);
    counts.back() = ceil_div(counts.back(), tiling.lanes * tiling.width);
    counts[*tiling.second] =
        ceil_div(counts[*tiling.second], tiling.depth * (tiling.slots / tiling.width));
    return counts;
}

}  // namespace

int dividing_lanes(Size size, int most) {
    while (most > 1 && !holds(size % most == 0)) most /= 2;
    return most;
}

int floor_to_power(std::int64_t value) {
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

Size RowTiling::groups(const Kernel& kernel, const Target& target) const {
    if (second) return product(target.tracer, tile_counts(*this, kernel, target.tracer));
    return ceil_div(target.points(kernel.parallel) / lanes, slots * copies);
}

Grid::Grid(const Kernel& kernel, const Target& target, Size blocks, int threads,
           std::optional<Size> steps)
    : builder(target.tracer, kernel.index_type),
      kernel_(kernel),
      target_(target),
      blocks_(blocks),
      threads_(threads) {
    // The block's extent is hidden, so that code does not depend on how few blocks there are.
    const Size unknown = target.tracer.size(target.limits.narrow_index_limit) + blocks;
    builder.kernel.parallel = {builder.new_axis(unknown),
                               builder.new_axis(target.tracer.size(threads))};
    block = builder.coordinate(builder.kernel.parallel[0]);
    thread = builder.coordinate(builder.kernel.parallel[1]);
    step = builder.fixed(0);
    if (!steps) return;
    builder.kernel.inner = {builder.new_axis(unknown + *steps)};
    step = builder.coordinate(builder.kernel.inner[0]);
    schedule.steps = builder.argument(*steps, kernel.index_type);
}

std::vector<Point> Grid::run(std::span<const Axis> axes, const Affine& run, int lanes,
                             bool may_overhang) {
    const Size runs = target_.tracer.opaque(target_.points(axes) / lanes);
    const Affine first = (may_overhang ? builder.at_most(run, runs - 1) : run) * lanes;
    const std::optional<ValueId> valid =
        may_overhang ? std::optional(builder.less(run, runs)) : std::nullopt;
    std::vector<Point> points;
    for (int lane = 0; lane < lanes; ++lane)
        points.push_back(
            {builder.unflatten(first + lane, extents_of(target_.tracer, axes)), valid});
    return points;
}

Point Grid::leftover(std::span<const Axis> axes, const Affine& offset, int lanes) {
    const Size count = target_.tracer.opaque(target_.points(axes));
    const Affine position = offset + count / lanes * lanes;
    return {
        builder.unflatten(builder.at_most(position, count - 1), extents_of(target_.tracer, axes)),
        builder.less(position, count)};
}

std::vector<Point> Grid::tiled_rows(const RowTiling& tiling, const Affine& group,
                                    const Affine& slot) {
    KernelBuilder& b = builder;
    const Size width = target_.tracer.size(tiling.width);
    const Size runs = target_.tracer.opaque(b.extent(kernel_.parallel.back()) / tiling.lanes);
    const Size height = target_.tracer.opaque(b.extent(kernel_.parallel[*tiling.second]));
    Index corner = b.unflatten(group, tile_counts(tiling, kernel_, target_.tracer));
    const Affine x = corner.back() * width + b.remainder(slot, width);
    const Affine y =
        corner[*tiling.second] * (tiling.slots / tiling.width) + b.quotient(slot, width);
    const std::optional<ValueId> valid =
        b.both(b.less(x, runs), b.less(y, ceil_div(height, tiling.depth)));
    // The last tile of a ragged height overlaps the one above, so that its loads are still shared.
    const Affine top = holds(height % tiling.depth == 0)
                           ? b.at_most(y, height / tiling.depth - 1) * tiling.depth
                           : b.at_most(y * tiling.depth, height - tiling.depth);
    const Affine left = b.at_most(x, runs - 1) * tiling.lanes;
    std::vector<Point> points;
    for (int down = 0; down < tiling.depth; ++down) {
        for (int lane = 0; lane < tiling.lanes; ++lane) {
            corner[*tiling.second] = top + down;
            corner.back() = left + lane;
            points.push_back({corner, valid});
        }
    }
    return points;
}

std::vector<Point> Grid::rows(const RowTiling& tiling, const Affine& group, const Affine& slot) {
    if (tiling.second) return tiled_rows(tiling, group, slot);
    std::vector<Point> points;
    for (int copy = 0; copy < tiling.copies; ++copy) {
        const Affine position = group * (tiling.slots * tiling.copies) + slot + copy * tiling.slots;
        std::ranges::move(
            run(kernel_.parallel, position, tiling.lanes, tiling.slots * tiling.copies > 1),
            std::back_inserter(points));
    }
    return points;
}

void Grid::spread_body() { spread(builder, kernel_, layout); }

std::optional<Launch> Grid::finish(std::string description, bool fussy) && {
    const std::vector<ValueId*> kept = schedule.values();
    Vectorised wide = vectorise(builder.kernel, target_, kept);
    if (fussy && wide.scattered_stores > 0) return std::nullopt;
    Launch launch{.kernel = std::move(wide.kernel),
                  .blocks = blocks_.id,
                  .threads = threads_,
                  .layout = std::move(description)};
    if (schedule.split) {
        const Size tiles =
            target_.tracer.at(launch.kernel.values[schedule.split->blocks].immediate);
        const std::int64_t rows = threads_ / schedule.team_size;
        const std::int64_t bytes = state_bytes(launch.kernel);
        // A scan pairs each 32 bits with a flag, and gives a lone row's state a sector of its own.
        const bool scans = schedule.split->window > 0;
        schedule.split->scratch = target_.scratch(
            tiles * (scans ? std::max<std::int64_t>(rows * 2 * bytes, 32) : rows * bytes), scans);
        launch.arguments = {{Argument::Kind::buffer, schedule.split->scratch, DType::u8, true},
                            {Argument::Kind::counters}};
    }
    Values more;
    for (const ValueId* value : kept) more.push_back(*value);
    pass_operands(launch, target_, more);
    launch.schedule = schedule;
    return launch;
}

}  // namespace gk::plan
