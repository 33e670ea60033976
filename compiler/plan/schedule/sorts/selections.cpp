// Where few elements of a row are wanted, the others are never put in order.
#include <algorithm>
#include <bit>

#include "compiler/plan/schedule/sorts/job.hpp"
#include "compiler/plan/schedule/sorts/tuning.hpp"

namespace gk::plan::sorts {
namespace {

using namespace ir;
using program::warp;
using Kind = program::SortStep::Kind;

/// Of `Candidates` in candidates.cuh.
constexpr int candidate_words = 3;

/// The 64-bit words of a code with its position.
int entry_words(const Job& job) {
    return size_of(job.type) <= size_of(DType::u32) && allows(job.length <= UINT32_MAX) ? 1 : 2;
}

int most_best(const Job& job) {
    if (!job.is_on_gpu()) return Cpu::most_best;
    return warp * Gpu::best_bytes_a_thread / (entry_words(job) * size_of(DType::u64));
}

/// A thread's share of the best.
int kept_points(const Job& job) {
    return static_cast<int>(size_class(job.sort.count, warp, most_best(job)) / warp);
}

int turning_threads(const Job& job) {
    return std::min(Gpu::turning_threads, job.target.limits.threads_per_block);
}

/// Each warp's keys of one round, with a gap that spreads the rows over the banks.
int turned_keys(int threads) { return (threads * Gpu::keeping_points) + warp; }

/// Completes a call that has all but what depends on the device.
void launch_keeping(const Job& job, Call call, Size parts) {
    const Size jobs = job.rows * parts;
    const int is_wide = entry_words(job) - 1;
    if (job.is_on_gpu()) {
        const int points = kept_points(job);
        const bool turns = job.sort.has_crossing_keys && !call.arrays[0].buffer;
        call.threads = turns ? turning_threads(job) : std::min(Gpu::keeping_threads, job.threads());
        const int rows = points == 1 && !turns && job.shares_loads() && holds(parts == 1)
                             ? Gpu::sharing_rows
                             : 1;
        call.blocks = turns ? ceil_div(job.rows, call.threads / warp) * parts
                            : ceil_div(jobs, rows * call.threads / warp);
        const bool is_short = allows(job.length <= Gpu::keeping_points * warp);
        call.numbers = {{"threads", call.threads},      {"rows", rows},    {"points", points},
                        {"loads", Gpu::keeping_points}, {"wide", is_wide}, {"short", is_short}};
        // A row that one round of loads takes needs few registers, and many warps to hide its wait.
        if (rows * points == 1 && is_wide == 0 && job.key_values() <= most_repeated_values &&
            is_short)
            call.resident_blocks = job.target.limits.threads_per_processor / call.threads;
        call.shared = {{"room", DType::u64,
                        rows * call.threads * (points + Gpu::keeping_points) * entry_words(job)},
                       {"turned", job.type, turns ? turned_keys(call.threads) : 0}};
    } else {
        const Size share = ceil_div(job.size(Cpu::keys_a_task) * parts, job.length);
        call.blocks = ceil_div(jobs, share);
        call.numbers = {{"capacity", Cpu::most_best}, {"wide", is_wide}};
        call.operands.push_back(share);
    }
    job.launch(call);
}

void launch_sifting(const Job& job, Call call, Size parts) {
    const int threads = job.threads();
    const auto capacity =
        size_class(job.sort.count * Sifting::slack, threads, threads * Sifting::most_points);
    call.kind = Kind::sift_best;
    call.blocks = job.rows * parts;
    call.threads = threads;
    call.numbers = {{"threads", threads},
                    {"points", capacity / threads},
                    {"digit bits", Selecting::digit_bits}};
    call.shared = {{"room", DType::u64, capacity},
                   {"counts", DType::u32, 1 << Selecting::digit_bits},
                   {"sums", DType::u64, threads / warp},
                   {"found", DType::u32, 4}};
    call.resident_blocks = Sifting::resident_blocks;
    job.launch(call);
}

/// Each round takes the best of each part of a row, which make the next round's row.
void narrow_in_rounds(const Job& job, int wanted_parts, Size least_part,
                      void (*launch)(const Job&, Call, Size)) {
    const Sort& sort = job.sort;
    std::optional<BufferId> from;
    for (Size length = job.length;;) {
        const auto [parts, span] = job.parts(length, job.size(wanted_parts), least_part);
        Call call{.kind = Kind::keep_best, .operands = {job.rows, length, parts, span, sort.count}};
        if (holds(parts == 1)) {
            call.arrays = {reads(from), {}, writes(sort.keys), writes(sort.positions)};
            launch(job, call, parts);
            return;
        }
        length = parts * sort.count;
        const BufferId to = job.buffer(DType::u64, job.rows * length * entry_words(job));
        call.arrays = {reads(from), writes(to), {}, {}};
        launch(job, call, parts);
        from = to;
    }
}

/// The lists in which a GPU's passes hand on their candidates.
class Lists {
public:
    Lists(const Job& job, int passes)
        : rows_(job.rows),
          capacity_(ceil_div(job.length, Selecting::listed_fraction)),
          from_(job.buffer(job.type, rows_ * capacity_)),
          to_(job.buffer(job.type, rows_ * capacity_)),
          lengths_(job.zeros(DType::u64, rows_ * (passes + 1))) {}

    void add_to_next_pass(Call& call) {
        call.operands.insert(call.operands.end(), {rows_, capacity_});
        call.arrays.insert(call.arrays.end(), {writes(from_), writes(to_), writes(lengths_)});
        std::swap(from_, to_);
    }

private:
    Size rows_, capacity_;
    BufferId from_, to_, lengths_;
};

}  // namespace

bool keeps_few(const Job& job) {
    const Size count = job.sort.count;
    const Size held = job.is_on_gpu() ? max(count, warp) : count;
    return !job.sort.ranks && allows(count <= most_best(job)) &&
           allows(held * (job.is_on_gpu() ? Gpu::keeping_multiple : Cpu::keeping_multiple) <=
                  job.length);
}

bool turns_keys(const Job& job) {
    const int threads = turning_threads(job);
    const int entries = threads * (kept_points(job) + Gpu::keeping_points);
    return job.loads_across_rows() && entries * entry_words(job) * size_of(DType::u64) +
                                              turned_keys(threads) * size_of(job.type) <=
                                          job.target.limits.most_shared_bytes;
}

void keep_best(const Job& job) {
    const int processors = job.target.limits.processors;
    narrow_in_rounds(job, processors * (job.is_on_gpu() ? Gpu::keeping_warps : Cpu::rows_a_core),
                     max(job.sort.count * Keeping::part_multiple,
                         job.is_on_gpu() ? Keeping::least_part : Cpu::keys_a_task),
                     launch_keeping);
}

bool sifts_some(const Job& job) {
    const Size count = job.sort.count;
    // It reads the keys several times, and so would store those that a warp takes as they are made.
    return job.is_on_gpu() && !job.sort.ranks && entry_words(job) == 1 &&
           allows(count <= job.threads() * Sifting::most_points) &&
           allows(count * Gpu::keeping_multiple <= job.length) &&
           (!keeps_few(job) || (allows(count > Sifting::least_count) && job.has_settled_keys()));
}

void sift_best(Job job) {
    job.settle_keys();
    narrow_in_rounds(job, job.target.limits.processors * Sifting::resident_blocks,
                     job.sort.count * Sifting::part_multiple, launch_sifting);
}

void select_by_radix(Job job) {
    job.settle_keys();
    const Sort& sort = job.sort;
    const int ranks = static_cast<int>(sort.count.constant().value());
    const int width = 8 * size_of(job.type);
    const int longest =
        std::min<int>(prefers(job.length >= Selecting::long_row) ? Selecting::digit_bits
                                                                 : Selecting::short_digit_bits,
                      std::bit_width(static_cast<unsigned>(Selecting::counts / ranks)) - 1);
    const int passes = (width + longest - 1) / longest;
    const int digit_bits = (width + passes - 1) / passes;
    const int counts = ranks << digit_bits;
    const auto [parts, span] = job.counted_parts();
    const Size found_words = job.rows * ranks * candidate_words;

    Call counting{.kind = Kind::count_candidates,
                  .blocks = job.rows * parts,
                  .threads = job.threads(),
                  .numbers = {{"ranks", ranks}, {"digit bits", digit_bits}}};
    if (job.is_on_gpu())
        counting.numbers.emplace(counting.numbers.begin(), "threads", job.threads());
    Call narrowing = counting;
    narrowing.kind = Kind::narrow_candidates;
    narrowing.blocks = job.rows * ranks;
    if (job.is_on_gpu()) {
        counting.shared = {{"counts", DType::u32, counts}};
        narrowing.shared = {{"sums", DType::u64, job.threads() / warp}};
    }

    BufferId found = job.zeros(DType::u64, found_words);
    std::optional<Lists> lists;
    if (job.is_on_gpu()) lists.emplace(job, passes);
    for (int known = 0; known < width; known += digit_bits) {
        const BufferId totals = job.zeros(DType::u64, job.rows * counts);
        counting.operands = {job.length, parts, span, job.size(known)};
        counting.arrays = {reads(found), writes(totals)};
        if (lists) lists->add_to_next_pass(counting);
        job.launch(counting);
        const bool is_last = known + digit_bits >= width;
        const std::optional<BufferId> next =
            is_last ? std::nullopt : std::optional(job.buffer(DType::u64, found_words));
        narrowing.operands = {job.size(known)};
        narrowing.arrays = {reads(sort.ranks), reads(found), reads(totals), writes(next),
                            writes(is_last ? sort.keys : std::nullopt)};
        job.launch(narrowing);
        found = next.value_or(found);
    }
}

}  // namespace gk::plan::sorts
