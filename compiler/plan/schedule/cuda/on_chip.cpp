#include "compiler/plan/schedule/cuda/on_chip.hpp"

#include "compiler/plan/schedule/cuda/strategies.hpp"
#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/normalise.hpp"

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

std::int64_t longest_row_of_block(const DeviceLimits& limits) {
    return std::int64_t{tuning_for(limits).on_chip.points} * ordinary_block(limits);
}

std::int64_t longest_row_in_cache(const DeviceLimits& limits) {
    if (limits.blocks_per_cluster == 1) return 0;
    return longest_row_on_chip(limits, true) * tuning_for(limits).read_again.cached_multiple;
}

std::int64_t longest_turned_row(const DeviceLimits& limits) {
    const Tuning::TurningRows& tuning = tuning_for(limits).turning_rows;
    const int points = tuning.kept_bytes / size_of(ir::DType::f16);
    return longest_row_along(limits, ordinary_block(limits), points) / (tuning.width * tuning.rows);
}

int longest_chained_depth(const DeviceLimits& limits) {
    return tuning_for(limits).products.folded.most_whole_depth;
}

int most_chained_features(const DeviceLimits& limits) {
    return tuning_for(limits).products.folded.most_features;
}

std::int64_t most_few_pairs(const DeviceLimits& limits) {
    return std::int64_t{limits.processors} * limits.threads_per_block *
           tuning_for(limits).few_pairs.terms_a_thread;
}

bool shares_among_pairs(const ir::Kernel& kernel, const Target& target) {
    if (target.is_small(kernel)) return false;
    const ir::Kernel normal = unroll_short_axes(normalise(kernel, target), target);
    const Work work(normal, target);
    return (work.accesses.has_nest ? tiled_pairs() : all_pairs()).applies(work);
}

int longest_unrolled_nest(const DeviceLimits& limits) {
    return tuning_for(limits).tiled_pairs.unrolled_points;
}

}  // namespace gk::plan::cuda
