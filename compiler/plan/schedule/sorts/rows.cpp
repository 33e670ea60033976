// Rows that one team of threads, or one task, sorts in a single launch.
#include <algorithm>

#include "compiler/plan/schedule/sorts/job.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"

namespace gk::plan::sorts {
namespace {

using namespace ir;
using program::warp;
using Kind = program::SortStep::Kind;

/// What a thread holds of an element: its code, and its position if that is wanted.
int item_bytes(const Job& job) {
    return std::max(size_of(job.type), size_of(DType::u32)) * (job.sort.positions ? 2 : 1);
}

/// Codes do not tell -0 from 0, nor one NaN from another.
bool keeps_originals(const Job& job) {
    return is_float(job.type) && job.sort.keys && !job.sort.ranks;
}

int spaced(int items) { return items + items / warp; }

struct Share {
    int team, points;
};

/// The network is a quarter or three eighths shorter where the rows leave that much empty.
Share share_of_row(const Job& job, int capacity) {
    const int points = std::min(capacity / warp, Gpu::row_bytes_a_thread / item_bytes(job));
    const int team = capacity / points;
    if (points % 8 == 0 && allows(job.length <= capacity / 8 * 5)) {
        // A few more registers save the barriers between two warps.
        const bool stays_in_warp =
            team == 2 * warp && job.threads() * points <= longest_row_of_block(job);
        return stays_in_warp ? Share{warp, points / 4 * 5} : Share{team, points / 8 * 5};
    }
    if (points % 4 == 0 && allows(job.length <= capacity / 4 * 3)) return {team, points / 4 * 3};
    return {team, points};
}

}  // namespace

std::int64_t longest_row_of_block(const Job& job) {
    const int room = std::min(Gpu::row_shared_bytes, job.target.limits.most_shared_bytes);
    const int original_bytes = keeps_originals(job) ? size_of(job.type) : 0;
    int length = job.threads() * Gpu::row_bytes_a_thread / item_bytes(job);
    while (spaced(length) * item_bytes(job) + length * original_bytes > room) length /= 2;
    return length;
}

void sort_rows_in_blocks(Job job, int capacity) {
    if (job.key_values() > most_repeated_values) job.store_keys();
    const auto [team, points] = share_of_row(job, capacity);
    const int threads = std::max(team, job.threads() / 2);
    const DType word = item_bytes(job) > size_of(DType::u32) ? DType::u64 : DType::u32;
    const Sort& sort = job.sort;
    job.launch(
        {.kind = Kind::sort_rows,
         .blocks = ceil_div(job.rows, threads / team),
         .threads = threads,
         .numbers = {{"threads", threads}, {"team", team}, {"points", points}},
         .operands = {job.rows, job.length, sort.count},
         .arrays = {reads(sort.ranks), writes(sort.keys), writes(sort.positions)},
         .shared = {{"room", word, spaced(threads * points) * item_bytes(job) / size_of(word)},
                    {"originals", job.type, keeps_originals(job) ? threads * points : 0}}});
}

void sort_rows_in_tasks(const Job& job) {
    const Size share =
        max(ceil_div(job.rows, Cpu::most_tasks), ceil_div(job.size(Cpu::keys_a_task), job.length));
    const Size tasks = ceil_div(job.rows, share);
    const Size room = tasks * job.length * 2;
    const Sort& sort = job.sort;
    std::optional<BufferId> position_room;
    if (sort.positions)
        position_room =
            job.buffer(allows(job.length <= UINT32_MAX) ? DType::u32 : DType::u64, room);
    job.launch({.kind = Kind::sort_rows,
                .blocks = tasks,
                .numbers = {{"digit bits", Cpu::digit_bits}, {"counted", Cpu::longest_counted}},
                .operands = {job.rows, job.length, sort.count, share},
                .arrays = {reads(sort.ranks), writes(sort.keys), writes(sort.positions),
                           writes(job.buffer(job.type, room)), writes(position_room)}});
}

}  // namespace gk::plan::sorts
