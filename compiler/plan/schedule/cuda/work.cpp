#include "compiler/plan/schedule/cuda/work.hpp"

#include <algorithm>
#include <bit>

#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan::cuda {

Work::Work(const ir::Kernel& kernel, const Target& target)
    : kernel(kernel),
      target(target),
      limits(target.limits),
      tuning(tuning_for(limits)),
      accesses(kernel),
      rows(target.points(kernel.parallel)),
      length(target.points(kernel.inner)),
      state_bytes(tuning.folds.state_growth * plan::state_bytes(kernel)),
      threads(ordinary_block(limits)) {
    if (has_folds()) {
        const std::int64_t room = limits.shared_bytes_per_block / tuning.folds.state_fraction;
        threads = std::clamp(floor_to_power(room / state_bytes), warp, threads);
    }
    const int operations = has_folds() ? tuning.folds.operations : tuning.elementwise.operations;
    most_points = accesses.repeats() ? 1 : floor_to_power(operations / accesses.operations);
}

bool Work::shares_all_loads() const {
    const auto is_fresh = [&](const Access& access) { return accesses.varies_fully(access); };
    return reduces() && !passes_again() && !kernel.parallel.empty() &&
           std::ranges::none_of(accesses.all, is_fresh);
}

int Work::most_sharing_points() const {
    // Each copy of so long a body adds much to the compile, and nothing to the speed.
    if (!has_folds() && accesses.operations > Unrolling::operations) return 1;
    return tuning.shared_work_multiple * most_points;
}

int Work::vector_lanes(const ir::Axis& axis) const {
    const ir::AxisSet inner = axis_set(kernel.inner);
    int widest = 0;
    for (const Access& access : accesses.all) {
        const bool is_per_row = inner != 0 && (access.axes & inner) == 0;
        if (!is_per_row && access.runs_along(axis)) widest = std::max(widest, access.bytes);
    }
    return std::max(vector_bytes / (widest == 0 ? word_bytes : widest),
                    accesses.has_random ? randoms_a_call : 1);
}

int ordinary_block(const DeviceLimits& limits) {
    return std::min(tuning_for(limits).blocks.threads, limits.threads_per_block);
}

int small_block(int threads, const DeviceLimits& limits) {
    return std::max(threads / tuning_for(limits).blocks.small_fraction, warp);
}

int large_block(int threads, const DeviceLimits& limits) {
    return std::min(threads * tuning_for(limits).blocks.large_multiple, limits.threads_per_block);
}

int dividing_lanes(ir::Size size, int most) {
    while (most > 1 && !holds(size % most == 0)) most /= 2;
    return most;
}

int floor_to_power(std::int64_t value) {
    return static_cast<int>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(value, 1)));
}

}  // namespace gk::plan::cuda
