// Chooses the way to do a sort.
#include "compiler/plan/schedule/sorts/sort.hpp"

#include <algorithm>

#include "compiler/plan/schedule/sorts/job.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"

namespace gk::plan {
namespace sorts {
namespace {

using namespace ir;

bool is_short(const Job& job) {
    if (job.is_on_gpu()) return allows(job.length <= longest_row_of_block(job));
    return prefers(job.length <= Cpu::longest_row) ||
           prefers(job.rows >= std::int64_t{job.target.limits.processors} * Cpu::rows_a_core);
}

bool selects_few(const Job& job) {
    const std::optional<std::int64_t> count = job.sort.count.constant();
    return job.sort.ranks && !job.sort.positions && count && *count <= Selecting::most_ranks &&
           !job.target.limits.is_generic &&
           (job.is_on_gpu() ? !is_short(job) : holds(job.length >= Cpu::least_selected));
}

/// A plan for all sizes has the launches for both short rows and long, and gives one lot no rows.
void sort_any_length(Job job) {
    job.settle_keys();
    const auto capacity = std::min<std::int64_t>(Gpu::generic_row, longest_row_of_block(job));
    Job long_rows = job;
    long_rows.rows = job.rows * min((job.length - 1) / capacity, 1);
    job.rows = job.rows - long_rows.rows;
    sort_rows_in_blocks(job, static_cast<int>(capacity));
    sort_by_radix(long_rows);
}

void sort_long_rows(const Job& job) {
    job.is_on_gpu() && job.target.limits.is_generic ? sort_any_length(job) : sort_by_radix(job);
}

/// Sorts whole rows, and then takes the elements at the ranks.
void sort_and_pick(const Job& job) {
    const Sort& sort = job.sort;
    Job whole = job;
    whole.sort.ranks.reset();
    whole.sort.count = job.length;
    if (sort.keys) whole.sort.keys = job.buffer(job.type, job.rows * job.length);
    if (sort.positions) whole.sort.positions = job.buffer(DType::i64, job.rows * job.length);
    sort_long_rows(whole);

    KernelBuilder b(job.target.tracer, DType::i64);
    const auto along = [&](Size extent) {
        return extent.is(1) ? b.fixed(0)
                            : b.coordinate(b.kernel.parallel.emplace_back(b.new_axis(extent)));
    };
    const Affine row = along(job.rows);
    const Affine place = row * sort.count + along(sort.count);
    const Affine source = row * job.length + b.affine(b.load(*sort.ranks, DType::i64, place));
    const auto pick = [&](BufferId from, BufferId to, DType type) {
        const Sink sink{
            .buffer = to, .offset = b.value(place), .values = {b.load(from, type, source)}};
        b.kernel.sinks.push_back(sink);
    };
    if (sort.keys) pick(*whole.sort.keys, *sort.keys, job.type);
    if (sort.positions) pick(*whole.sort.positions, *sort.positions, DType::i64);
    job.launch(b.kernel);
}

void plan(Job job) {
    const bool sifts = !is_short(job) && sifts_some(job);
    if (job.sort.has_crossing_keys && (sifts || !keeps_few(job) || !turns_keys(job)))
        job.store_keys();
    if (sifts) {
        sift_best(job);
    } else if (keeps_few(job)) {
        keep_best(job);
    } else if (selects_few(job)) {
        select_by_radix(job);
    } else if (!is_short(job)) {
        job.sort.ranks ? sort_and_pick(job) : sort_long_rows(job);
    } else if (job.is_on_gpu()) {
        const std::int64_t capacity =
            size_class(job.length, program::warp, longest_row_of_block(job));
        sort_rows_in_blocks(job, static_cast<int>(capacity));
    } else {
        sort_rows_in_tasks(job);
    }
}

}  // namespace
}  // namespace sorts

std::set<ir::BufferId> Sort::results() const {
    std::set<ir::BufferId> all;
    if (keys) all.insert(*keys);
    if (positions) all.insert(*positions);
    return all;
}

void add_sort(const Sort& sort, const ir::Kernel& keys, const Target& target) {
    sorts::plan({sort, keys, target});
}

}  // namespace gk::plan
