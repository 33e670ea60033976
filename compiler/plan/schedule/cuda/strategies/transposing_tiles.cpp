// An operand that runs along another axis than the results do. Each thread turns a square in its
// registers, so both sides are read and written in vectors.
#include <algorithm>
#include <optional>

#include "compiler/plan/schedule/cuda/maps.hpp"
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

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Transposing& tuning = work.tuning.transposing;
    const std::size_t second = transposed_axis(work).value();
    const Axis& down = work.kernel.parallel[second];
    const int lanes =
        dividing_lanes(work.extent(work.kernel.parallel.back()),
                       std::min(widest_run(work, most_lanes, work.most_points), tuning.side));
    const int vector = work.vector_lanes(down);
    int depth =
        lanes > 1
            ? std::min({vector, tuning.side, std::max(work.most_sharing_points() / lanes, 1)})
            : std::min({tuning.scalar_vectors * vector, tuning.scalar_depth, work.most_points});
    while (!holds(work.extent(down) >= depth)) depth /= 2;
    // However little a thread takes, a block reads two sectors of each line.
    const int covering = 2 * sector_bytes / vector_bytes * vector / depth;
    const int wanted = lanes > 1
                           ? tuning.height
                           : std::max(tuning.scalar_height, std::min(covering, tuning.height));
    const int tallest = std::min(wanted, work.threads / tuning.least_threads_along);
    const int height = power_for(ceil_div(work.extent(down), depth), 1, tallest);
    return {.teams = work.threads,
            .lanes = lanes,
            .second = second,
            .width = work.threads / height,
            .depth = depth};
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "transposing tiles", /*fetches_widely=*/true);
}

}  // namespace

Strategy transposing_tiles() {
    return {{"transposing tiles"}, applies, choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
