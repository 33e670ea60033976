#include "compiler/plan/schedule/cuda/on_chip.hpp"

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda {

std::int64_t longest_row_along(const DeviceLimits& limits, int threads, int points) {
    return std::int64_t{points} * large_block(threads, limits) * limits.blocks_per_cluster;
}

std::int64_t longest_row_across(const DeviceLimits& limits, int threads, int points) {
    return std::int64_t{points} * threads / tuning_for(limits).column_reductions.kept_width;
}

std::int64_t longest_row_on_chip(const DeviceLimits& limits, bool is_along) {
    const Tuning& tuning = tuning_for(limits);
    const int threads = ordinary_block(limits);
    return is_along ? longest_row_along(limits, threads, tuning.on_chip.points)
                    : longest_row_across(limits, threads, tuning.column_reductions.runs);
}

}  // namespace gk::plan::cuda
