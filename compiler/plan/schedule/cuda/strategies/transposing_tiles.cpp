// An operand that runs along another axis than the results do. Each thread turns a square in its
// registers, so both sides are read and written in vectors.
#include <algorithm>
#include <optional>

#include "compiler/plan/schedule/cuda/frames.hpp"
#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/shared_loads.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// An axis that some operand runs along, while the results run along the last.
std::optional<std::size_t> transposed_axis(const Work& work) {
    const std::vector<Axis>& axes = work.kernel.parallel;
    for (const Access& access : work.accesses.all) {
        if (!work.accesses.varies_fully(access) || access.runs_along(axes.back())) continue;
        for (std::size_t axis = 0; axis + 1 < axes.size(); ++axis) {
            if (access.runs_along(axes[axis])) return axis;
        }
    }
    return std::nullopt;
}

bool applies(const Work& work) {
    return !work.has_folds() && may_repeat_points(work) && transposed_axis(work) &&
           holds(work.extent(work.kernel.parallel.back()) >= work.tuning.transposing.least_width);
}

/// Up to that many threads go down a block.
RowTiling in_blocks(const Work& work, std::size_t second, int lanes, int depth, int height) {
    const Size down = work.extent(work.kernel.parallel[second]);
    while (!holds(down >= depth)) depth /= 2;
    const int tallest =
        std::min(height, work.threads / work.tuning.transposing.least_threads_along);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = second,
            .width = work.threads / power_for(ceil_div(down, depth), 1, tallest),
            .depth = depth};
}

/// The more its loads outnumber its stores, the longer the lines that a warp should load.
int stencil_height(const Work& work, std::size_t second, int depth, int lanes) {
    const Tuning::Transposing& tuning = work.tuning.transposing;
    const int element = vector_bytes / work.vector_lanes(work.kernel.parallel[second]);
    const int loads = bytes_of_rectangle(work, second, depth, lanes) / (depth * lanes * element);
    if (loads >= tuning.tallest_loads) return 4 * tuning.height;
    const bool has_short_loads = depth * element < vector_bytes;
    return loads >= tuning.taller_loads || has_short_loads ? 2 * tuning.height : tuning.height;
}

RowTiling for_stencil(const Work& work, std::size_t second, int most_lanes) {
    const Tuning::Transposing& tuning = work.tuning.transposing;
    const int points = most_stencil_points(work);
    const int depth = std::min(
        {work.vector_lanes(work.kernel.parallel[second]), tuning.side, std::max(points / 2, 1)});
    const int widest = std::min(widest_run(work, most_lanes, points / depth), tuning.side);
    const int aligned = dividing_lanes(work.extent(work.kernel.parallel.back()), widest);
    const auto with_lanes = [&](int lanes) {
        return in_blocks(work, second, lanes, depth, stencil_height(work, second, depth, lanes));
    };
    // Without a frame, a last tile overlaps the one above, and that leaves the loads unaligned.
    RowTiling tiling = with_lanes(std::min(widest, tuning.run_multiple * aligned));
    tiling.framing = RowTiling::Framing::upright;
    return fits_frame(work, tiling) ? tiling : with_lanes(aligned);
}

/// Where each point stores a few elements side by side, a warp's stores of longer runs than a word
/// would each leave most of their sectors empty. Measured: to_channels_last of a transposed image
/// takes 596 us, and 836 with runs of four.
int most_interleaved_lanes(const Work& work, int most_lanes) {
    for (const InterleavedStore& store : interleaved_stores(work)) {
        if (vector_bytes % store.step_bytes != 0)
            most_lanes = std::min(most_lanes, std::max(word_bytes / store.element_bytes, 1));
    }
    return most_lanes;
}

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Transposing& tuning = work.tuning.transposing;
    const std::size_t second = transposed_axis(work).value();
    if (shares_loads(work, second)) return for_stencil(work, second, most_lanes);
    most_lanes = most_interleaved_lanes(work, most_lanes);
    const Axis& down = work.kernel.parallel[second];
    // Heavy work still takes a square of two by two, if that compiles as soon as a stencil does.
    const int points = std::max(work.most_points, std::min(most_stencil_points(work) / 2, 2));
    const int lanes = dividing_lanes(work.extent(work.kernel.parallel.back()),
                                     std::min(widest_run(work, most_lanes, points), tuning.side));
    const int vector = work.vector_lanes(down);
    const int depth =
        lanes > 1
            ? std::min({vector, tuning.side, work.tuning.shared_work_multiple * points / lanes})
            : std::min({tuning.scalar_vectors * vector, tuning.scalar_depth, points});
    // However little a thread takes, a block reads two sectors of each line.
    const int covering = 2 * sector_bytes / vector_bytes * vector / depth;
    const int height = lanes > 1
                           ? tuning.height
                           : std::max(tuning.scalar_height, std::min(covering, tuning.height));
    return in_blocks(work, second, lanes, depth, height);
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "transposing tiles", /*fetches_widely=*/true);
}

}  // namespace

Strategy transposing_tiles() {
    return {{"transposing tiles", "transposing tiles, framed"},
            applies,
            choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
