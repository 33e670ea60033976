// Kernels without folds on a GPU: a flat run of elements, tiles for transposed operands and
// stencils, or a loop around bins in shared memory.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/plan/schedule/accesses.hpp"
#include "compiler/plan/schedule/grid.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// A thread's body is unrolled up to about this size, which bounds the time to compile it.
constexpr std::int64_t max_operations = 256;
/// Each thread has loads of this many bytes in flight.
constexpr int bytes_in_flight = 32;

class MapScheduler {
public:
    MapScheduler(const Kernel& kernel, const Target& target)
        : kernel_(kernel),
          target_(target),
          accesses_(kernel),
          threads_(std::min(256, target.limits.threads_per_block)),
          most_points_(accesses_.has_loop ? 1
                                          : floor_to_power(max_operations / accesses_.operations)) {
    }

    Launch run() {
        if (kernel_.parallel.empty() || target_.is_small(kernel_)) return *flat({threads_});
        int lanes =
            std::min(accesses_.lanes(kernel_.parallel.back()),
                     std::max(most_points_, accesses_.has_random && !accesses_.has_loop ? 4 : 1));
        const std::optional<std::size_t> across = transposed_axis();

        const std::vector<Stream> streams = find_streams(kernel_, kernel_.parallel, target_);
        for (const Stream& stream : streams) {
            if (stream.bundle == 1 || (!stream.is_written && (stream.point_bytes() <= 16 ||
                                                              stream.point_bytes() % 16 == 0)))
                continue;
            if (16 % stream.point_bytes() == 0) {
                lanes = std::min(lanes, 16 / stream.point_bytes());
            } else if (std::optional<Launch> launch = staged(streams, stream.point_bytes())) {
                return std::move(*launch);
            }
        }
        for (;; lanes /= 2) {
            std::optional<Launch> launch = across         ? transposed(*across, lanes)
                                           : is_stencil() ? stencil(lanes)
                                                          : flat({threads_, lanes, copies(lanes)});
            if (launch) return std::move(*launch);
        }
    }

private:
    [[nodiscard]] Size extent(std::size_t axis) const {
        return target_.tracer.at(kernel_.parallel[axis].extent);
    }
    [[nodiscard]] Size last_extent() const { return extent(kernel_.parallel.size() - 1); }
    /// Points that overhang repeat others' work, which must then be harmless.
    [[nodiscard]] bool may_repeat() const {
        return !accesses_.has_scatter && !accesses_.reads_what_it_writes;
    }

    [[nodiscard]] int copies(int lanes) const {
        if (accesses_.reads_what_it_writes && accesses_.has_position) return 1;
        const int wanted = bytes_in_flight * (accesses_.has_scatter ? 2 : 1) /
                           std::max(lanes * accesses_.loaded_bytes(), 8);
        return std::min(floor_to_power(std::max(wanted, 4 / lanes)),
                        std::max(most_points_ / lanes, 1));
    }

    /// An axis that some operand runs along, while the results run along the last.
    [[nodiscard]] std::optional<std::size_t> transposed_axis() const {
        const std::size_t last = kernel_.parallel.size() - 1;
        for (const Access& access : accesses_.all) {
            const AxisSet along_last = AxisSet{1} << kernel_.parallel[last].id;
            if ((access.axes & along_last) == 0 || (access.adjacent & along_last) != 0 ||
                !accesses_.varies_fully(access))
                continue;
            for (std::size_t axis = 0; axis < last; ++axis) {
                if ((access.adjacent >> kernel_.parallel[axis].id & 1) != 0 && may_repeat() &&
                    holds(last_extent() >= 8))
                    return axis;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] bool is_stencil() const {
        std::map<BufferId, int> loads;
        int most = 0;
        for (const Access& access : accesses_.all) {
            if (!access.is_store && accesses_.varies_fully(access))
                most = std::max(most, ++loads[access.buffer]);
        }
        return kernel_.parallel.size() > 1 && most >= 3 && most_points_ > 1 && may_repeat() &&
               holds(last_extent() >= threads_) && holds(extent(kernel_.parallel.size() - 2) >= 8);
    }

    /// Each thread turns a square in its registers, so both sides are read and written in vectors.
    std::optional<Launch> transposed(std::size_t axis, int lanes) {
        lanes = dividing_lanes(last_extent(), std::min(lanes, 8));
        int depth = std::min(
            {accesses_.lanes(kernel_.parallel[axis]), 8, std::max(2 * most_points_ / lanes, 1)});
        // Without vectors along the results, a thread needs more rows to keep its loads in flight.
        if (lanes == 1)
            depth = std::min({2 * accesses_.lanes(kernel_.parallel[axis]), 16, most_points_});
        while (!holds(extent(axis) >= depth)) depth /= 2;
        const int height = static_cast<int>(size_class(ceil_div(extent(axis), depth), 1,
                                                       std::min(lanes > 1 ? 16 : 4, threads_ / 4)));
        std::optional<Launch> launch =
            tiled({threads_, lanes, 1, axis, threads_ / height, depth}, "transposing tiles");
        if (launch)
            std::get<CudaSchedule>(launch->schedule).fetched_widely =
                read_densely(kernel_, target_);
        return launch;
    }

    std::optional<Launch> stencil(int lanes) {
        const int depth = std::min(most_points_, 4);
        lanes =
            dividing_lanes(last_extent(), std::min(lanes, std::max(2 * most_points_ / depth, 1)));
        const int width = static_cast<int>(size_class(last_extent() / (4 * lanes), 32, threads_));
        return tiled({threads_, lanes, 1, kernel_.parallel.size() - 2, width, depth},
                     "stencil tiles");
    }

    /// Threads without a first point return at once, so that point needs no guard.
    static void return_early(Grid& grid) {
        const std::optional<ValueId> first = grid.layout.rows[0].valid;
        grid.schedule.active = first;
        for (Point& row : grid.layout.rows) {
            if (row.valid == first) row.valid.reset();
        }
    }

    std::optional<Launch> tiled(const RowTiling& tiling, std::string_view name) {
        Grid grid(kernel_, target_, tiling.groups(kernel_, target_), threads_, std::nullopt);
        grid.layout.rows = grid.rows(tiling, grid.block, grid.thread);
        return_early(grid);
        grid.spread_body();
        return std::move(grid).finish(
            fmt::format("{}: {} x {} elements a thread", name, tiling.depth, tiling.lanes),
            tiling.lanes > 1);
    }

    [[nodiscard]] std::optional<CudaSchedule::Bins> shared_bins() const {
        const Sink& sink = kernel_.sinks[0];
        if (kernel_.sinks.size() > 1 || sink.kind != Sink::Kind::scatter ||
            sink.combiner == Combiner::replace)
            return std::nullopt;
        const Value& value = kernel_.values[sink.values[0]];
        const Size count = target_.tracer.at(target_.plan.buffers[sink.buffer].elements);
        const Size points = target_.points(kernel_.parallel);
        const bool tallies = sink.combiner == Combiner::sum && is_integer(value.dtype) &&
                             value.kind == ValueKind::constant && value.immediate == 1 &&
                             holds(points < std::int64_t{UINT32_MAX});
        const int most = floor_to_power(target_.limits.shared_bytes_per_block /
                                        (tallies ? 4 : size_of(value.dtype)));
        if (target_.is_small(kernel_) || !holds(count <= most) || !holds(count * 16 <= points))
            return std::nullopt;
        return CudaSchedule::Bins{
            0, static_cast<int>(size_class(count, std::min(most, 1024), most)), tallies};
    }

    /// A thread's own accesses would each fill a part of a memory transaction.
    std::optional<Launch> staged(const std::vector<Stream>& streams, int point_bytes) {
        const int threads = std::max(threads_ / 2, 32);
        const RowTiling tiling{threads, 1,
                               std::min({floor_to_power(64 / point_bytes), 4, 2 * most_points_})};
        const int tile = threads * tiling.copies;
        if (!fit_in_shared_memory(streams, tile, target_.limits) || accesses_.reads_what_it_writes)
            return std::nullopt;
        Grid grid(kernel_, target_, tiling.groups(kernel_, target_), threads, std::nullopt);
        grid.layout.rows = grid.rows(tiling, grid.block, grid.thread);
        for (const Stream& stream : streams)
            grid.stage(stream, grid.block * tile, target_.tracer.size(tile),
                       grid.builder.fixed(target_.points(kernel_.parallel)), tile);
        grid.spread_body();
        return std::move(grid).finish(
            fmt::format("elementwise, staged: {} points a thread", tiling.copies), false);
    }

    std::optional<Launch> flat(const RowTiling& tiling) {
        const Size groups = max(tiling.groups(kernel_, target_), 1);
        const std::optional<CudaSchedule::Bins> bins = shared_bins();
        const Size blocks = bins ? min(groups, target_.limits.processors * 4) : groups;
        Grid grid(kernel_, target_, blocks, threads_,
                  bins ? std::optional(ceil_div(groups, blocks)) : std::nullopt);
        grid.layout.rows = grid.rows(tiling, grid.step * blocks + grid.block, grid.thread);
        if (tiling.lanes > 1)
            grid.layout.leftovers = {grid.leftover(
                kernel_.parallel, grid.builder.at_most(grid.block, 1) * threads_ + grid.thread,
                tiling.lanes)};
        if (bins) {
            grid.schedule.bins = bins;
            grid.schedule.bins->count = grid.builder.argument(
                target_.tracer.at(target_.plan.buffers[kernel_.sinks[0].buffer].elements),
                DType::i32);
        } else {
            return_early(grid);
        }
        if ((bins || (accesses_.operations >= 12 && accesses_.loaded_bytes() <= 4)) &&
            !kernel_.parallel.empty())
            grid.prefetch(kernel_.parallel[0]);
        grid.spread_body();
        std::optional<Launch> launch =
            std::move(grid).finish(fmt::format("{}: {} x {} elements a thread",
                                               bins ? "bins in shared memory" : "elementwise",
                                               tiling.copies, tiling.lanes),
                                   tiling.lanes > 1);
        if (launch) launch->is_flat = !accesses_.has_position;
        return launch;
    }

    const Kernel& kernel_;
    const Target& target_;
    Accesses accesses_;
    int threads_;
    int most_points_;  ///< that a thread may unroll
};

}  // namespace

Launch schedule_map(const Kernel& kernel, const Target& target) {
    return MapScheduler(kernel, target).run();
}

}  // namespace gk::plan
