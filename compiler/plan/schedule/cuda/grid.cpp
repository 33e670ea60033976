#include "compiler/plan/schedule/cuda/grid.hpp"

#include <algorithm>
#include <set>

#include "compiler/plan/schedule/cuda/division.hpp"
#include "compiler/plan/schedule/cuda/vectorise.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Whether the source has written out a size that must stay an argument.
bool has_large_constant(const Kernel& kernel, Tracer& tracer) {
    const auto is_large = [&](ExprId id) {
        const std::optional<std::int64_t> number = tracer.at(id).constant();
        return number && (*number < -kernel.max_literal || *number > kernel.max_literal);
    };
    return std::ranges::any_of(kernel.parallel, is_large, &Axis::extent) ||
           std::ranges::any_of(kernel.inner, is_large, &Axis::extent) ||
           std::ranges::any_of(kernel.values, [&](const Value& value) {
               return value.kind == ValueKind::argument && is_large(value.immediate);
           });
}

/// The parallel extents, with the two tiled ones counted in blocks, or in teams if they are packed.
Shape tile_counts(const RowTiling& tiling, const Kernel& kernel, Tracer& tracer) {
    Shape counts = extents_of(tracer, kernel.parallel);
    counts.back() = ceil_div(counts.back(), tiling.lanes * tiling.width);
    const int teams_down = tiling.is_packed ? 1 : tiling.teams / tiling.width;
    counts[*tiling.second] = ceil_div(counts[*tiling.second], tiling.depth * teams_down);
    return counts;
}

}  // namespace

Size RowTiling::groups(const Work& work) const {
    Tracer& tracer = work.target.tracer;
    if (!second) return ceil_div(work.rows / lanes, teams * copies);
    const Size tiles = product(tracer, tile_counts(*this, work.kernel, tracer));
    return is_packed ? ceil_div(tiles, teams) : tiles;
}

Grid::Grid(const Work& work, Size blocks, int threads, std::optional<Size> steps)
    : builder(work.target.tracer, work.kernel.index_type),
      kernel_(work.kernel),
      target_(work.target),
      tuning_(work.tuning),
      blocks_(blocks),
      steps_(steps.value_or(target_.tracer.size(1))),
      threads_(threads),
      division_(division_for(work)) {
    // As literals, the distances between a thread's points go into its loads and stores for free.
    if (!has_large_constant(kernel_, target_.tracer))
        builder.kernel.max_literal = tuning_.blocks.tile_literal;
    // The block's extent is hidden, so that code does not depend on how few blocks there are.
    const Size unknown = target_.tracer.size(target_.limits.narrow_index_limit) + blocks;
    builder.kernel.parallel = {builder.new_axis(unknown),
                               builder.new_axis(target_.tracer.size(threads))};
    block = builder.coordinate(builder.kernel.parallel[0]);
    thread = builder.coordinate(builder.kernel.parallel[1]);
    step = builder.fixed(0);
    if (!steps) return;
    builder.kernel.inner = {builder.new_axis(unknown + *steps)};
    step = builder.coordinate(builder.kernel.inner[0]);
    schedule.steps = builder.argument(*steps, kernel_.index_type);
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
                                    const Affine& team) {
    KernelBuilder& b = builder;
    const Size width = target_.tracer.size(tiling.width);
    const Size runs = target_.tracer.opaque(b.extent(kernel_.parallel.back()) / tiling.lanes);
    const Size height = target_.tracer.opaque(b.extent(kernel_.parallel[*tiling.second]));
    const Shape counts = tile_counts(tiling, kernel_, target_.tracer);
    const Affine number = group * tiling.teams + team;
    const Size all = target_.tracer.opaque(product(target_.tracer, counts));
    Index corner = b.unflatten(tiling.is_packed ? b.at_most(number, all - 1) : group, counts);
    Affine x = corner.back();
    Affine y = corner[*tiling.second];
    if (!tiling.is_packed) {
        x = x * width + b.remainder(team, width);
        y = y * (tiling.teams / tiling.width) + b.quotient(team, width);
    }
    const std::optional<ValueId> valid =
        tiling.is_packed ? b.less(number, all)
                         : b.both(b.less(x, runs), b.less(y, ceil_div(height, tiling.depth)));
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

std::vector<Point> Grid::rows(const RowTiling& tiling, const Affine& group, const Affine& team) {
    if (tiling.second) return tiled_rows(tiling, group, team);
    std::vector<Point> points;
    for (int copy = 0; copy < tiling.copies; ++copy) {
        const Affine position = group * (tiling.teams * tiling.copies) + team + copy * tiling.teams;
        std::ranges::move(
            run(kernel_.parallel, position, tiling.lanes, tiling.teams * tiling.copies > 1),
            std::back_inserter(points));
    }
    return points;
}

void Grid::stage(const Traversal& traversal, const Affine& first, Size count, const Affine& end,
                 int most) {
    const BufferId staged = target_.plan.buffers.size();
    Buffer copy = target_.plan.buffers[traversal.buffer];
    copy.staged_from = traversal.buffer;
    target_.plan.buffers.push_back(std::move(copy));
    if (traversal.is_written) {
        for (Sink& sink : kernel_.sinks) {
            if (sink.kind == Sink::Kind::store && sink.buffer == traversal.buffer)
                sink.buffer = staged;
        }
    } else {
        for (Value& value : kernel_.values) {
            if (value.kind == ValueKind::load && value.immediate == traversal.buffer &&
                std::ranges::count(traversal.offsets, value.operands[0]) > 0)
                value.immediate = staged;
        }
    }
    schedule.stages.push_back(
        {staged, traversal.buffer, builder.value(first * traversal.bundle + traversal.start),
         builder.value(builder.at_most(end - first, count) * traversal.bundle),
         most * traversal.bundle, traversal.is_written});
}

void Grid::specialise(Size size) {
    const std::int64_t number = pin(size);
    for (Value& value : kernel_.values) {
        if (value.kind == ValueKind::argument && value.immediate == size.id)
            value = {
                ValueKind::constant, value.dtype, {}, Scalar::of_int(number, value.dtype).bits};
    }
}

void Grid::prefetch(const Axis& slowest) {
    const std::vector<BufferId> buffers = read_in_order(kernel_, slowest, target_);
    if (buffers.empty() || target_.limits.architecture < prefetching_architecture) return;
    Size bytes = target_.tracer.size(0);
    const auto elements_of = [&](BufferId id) {
        return target_.tracer.at(target_.plan.buffers[id].elements);
    };
    for (const BufferId id : buffers)
        bytes = bytes + elements_of(id) * size_of(target_.plan.buffers[id].dtype);
    const std::int64_t distance = target_.limits.processors * tuning_.memory.prefetched_bytes;
    if (!holds(bytes > tuning_.memory.least_prefetched_distances * distance)) return;
    const Size tiles = blocks_ * steps_;
    const Size ahead = ceil_div(target_.tracer.size(distance), ceil_div(bytes, tiles));
    for (const BufferId id : buffers) {
        schedule.prefetches.push_back(
            {id, builder.value(step * blocks_ + block + ahead),
             builder.argument(ceil_div(elements_of(id), tiles), DType::i64),
             builder.argument(elements_of(id), DType::i64)});
    }
}

void Grid::spread_body() {
    const auto note_inside = [&](const std::vector<Point>& points, const std::vector<Axis>& axes) {
        for (const Point& point : points) {
            for (std::size_t i = 0; i < point.coordinates.size(); ++i)
                builder.note_inside(point.coordinates[i], builder.extent(axes[i]));
        }
    };
    if (std::ranges::count(kernel_.values, ValueKind::confined, &Value::kind) > 0) {
        note_inside(layout.rows, kernel_.parallel);
        note_inside(layout.points, kernel_.inner);
    }
    spread(builder, kernel_, layout);
}

void Grid::drop_unread_buffers() {
    if (schedule.stages.empty() && schedule.prefetches.empty()) return;
    std::set<BufferId> read;
    for (const ValueId id : live_values(builder.kernel)) {
        if (builder[id].kind != ValueKind::load) continue;
        const auto buffer = static_cast<BufferId>(builder[id].immediate);
        read.insert({buffer, target_.plan.buffers[buffer].staged_from.value_or(buffer)});
    }
    const auto is_unread = [&](const Schedule::Stage& stage) {
        return !stage.is_written && !read.contains(stage.buffer);
    };
    if (schedule.shares_room && is_unread(schedule.stages.front())) schedule.shares_room = false;
    std::erase_if(schedule.stages, is_unread);
    std::erase_if(schedule.prefetches,
                  [&](const auto& each) { return !read.contains(each.buffer); });
}

std::optional<Launch> Grid::finish(std::string description, bool fussy, const Write& write) && {
    drop_unread_buffers();
    const std::vector<ValueId*> kept = schedule.values();
    Vectorised wide = vectorise(builder.kernel, target_, kept, division_);
    if (fussy && wide.scattered_stores > 0) return std::nullopt;
    Launch launch{.blocks = blocks_.id,
                  .threads = threads_,
                  .keeps_rows = !schedule.steps,
                  .layout = std::move(description)};
    if (schedule.split) {
        const Size tiles = target_.tracer.at(wide.kernel.values[schedule.split->blocks].immediate);
        const std::int64_t rows = threads_ / schedule.team.size;
        const std::int64_t bytes = state_bytes(wide.kernel);
        // A scan pairs each 32 bits with a flag, and gives a lone row's state a sector of its own.
        const bool scans = schedule.split->window > 0;
        schedule.split->scratch = target_.scratch(
            tiles * (scans ? std::max<std::int64_t>(rows * 2 * bytes, sector_bytes) : rows * bytes),
            scans);
        launch.arguments = {{Argument::Kind::buffer, schedule.split->scratch, DType::u8, true},
                            {Argument::Kind::counters}};
    }
    Values more;
    for (const ValueId* value : kept) more.push_back(*value);
    pass_operands(launch, wide.kernel, target_, more);
    BlockWriter writer(wide.kernel, schedule, launch, target_);
    write(writer);
    launch.routine = writer.finish();
    return launch;
}

}  // namespace gk::plan::cuda
