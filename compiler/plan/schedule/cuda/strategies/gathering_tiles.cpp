// Gathers at coordinates that vary along two axes, as the warp of an image does. A warp takes a
// patch of the results, whose sources lie close together however the image is turned or stored.
#include <algorithm>
#include <optional>

#include "compiler/plan/schedule/cuda/maps.hpp"
#include "compiler/plan/schedule/cuda/strategies.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Whether some load has several positions, each of which varies with both of the last axes.
bool gathers_from_a_plane(const Work& work) {
    const Kernel& kernel = work.kernel;
    const std::vector<Dependence> dependence = dependence_of(kernel);
    const AxisSet plane = axis_set(std::span(kernel.parallel).last(2));
    const auto is_coordinate = [&](ValueId id) {
        return kernel.values[id].kind == ValueKind::position &&
               (dependence[id].axes & plane) == plane;
    };
    return std::ranges::any_of(work.accesses.all, [&](const Access& access) {
        return std::ranges::count_if(kernel.values[access.offset].operands, is_coordinate) > 1;
    });
}

bool applies(const Work& work) {
    const std::vector<Axis>& axes = work.kernel.parallel;
    return !work.has_folds() && axes.size() > 1 && may_repeat_points(work) &&
           gathers_from_a_plane(work) &&
           holds(min(work.extent(axes.back()), work.extent(axes[axes.size() - 2])) >=
                 work.tuning.gathering.least_side);
}

RowTiling choose(const Work& work, int most_lanes) {
    const Tuning::Gathering& tuning = work.tuning.gathering;
    const int points = std::min(tuning.points, work.most_sharing_points());
    const int lanes = dividing_lanes(work.extent(work.kernel.parallel.back()),
                                     widest_run(work, most_lanes, points));
    return {.teams = work.threads,
            .lanes = lanes,
            .second = work.kernel.parallel.size() - 2,
            .width = tuning.width,
            .depth = std::max(points / lanes, 1)};
}

std::optional<Launch> build(const Work& work, const RowTiling& tiling) {
    return build_tiles(work, tiling, "gathering tiles");
}

}  // namespace

Strategy gathering_tiles() {
    return {{"gathering tiles"}, applies, choose_and_build<choose, build>};
}

}  // namespace gk::plan::cuda
