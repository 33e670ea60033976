// The elements at a few ranks of long rows, with one pass for each digit and nothing moved.
#include "candidates.cuh"
#include "counts.cuh"

// A block takes each of a row's `parts`, of `span` elements. `totals` starts as zeros, and has each
// digit of each rank of each row. `counts` is shared.
template <typename Order, int Threads, int Ranks, int DigitBits, typename Read>
GK_INLINE void count_candidates(Read read, i64 block, i64 length, i64 parts, i64 span, int known,
                                const u64* found, u64* totals, u32* counts) {
    const i64 row = block / parts;
    const i64 first = block % parts * span;
    const Sieve<Order, Ranks, DigitBits> sieve(found, row, known);
    const auto tally = [&](typename Order::Code code) {
        const int place = sieve.count_for(code);
        if (place >= 0) atomicAdd(counts + place, 1u);
    };
    count_stretch<Order, Threads, Ranks << DigitBits>(read, row, first,
                                                      lesser(first + span, length), counts,
                                                      totals + row * (Ranks << DigitBits), tally);
}

// A block takes each rank of each row. `sums` is shared, with one for each warp.
template <typename Order, int Threads, int Ranks, int DigitBits, typename Read, typename Next,
          typename Keys>
GK_INLINE void narrow_candidates(Read, i64 job, int known, const i64* ranks, const u64* found,
                                 const u64* totals, Next next, Keys keys, u64* sums) {
    constexpr int share = (1 << DigitBits) / Threads;
    const Sieve<Order, Ranks, DigitBits> sieve(found, job / Ranks, known);
    const Candidates own = sieve.candidates(job % Ranks);
    totals += job / Ranks * (Ranks << DigitBits) + sieve.counts_for(own.prefix);
    const int first = threadIdx.x * share;
    u64 total = 0;
    for (int digit = first; digit < first + share; ++digit) total += totals[digit];
    u64 before = own.before + sum_before(total, sums);
    for (int digit = first; digit < first + share; before += totals[digit++]) {
        if (u64(ranks[job]) - before < totals[digit]) sieve.narrow(job, digit, before, next, keys);
    }
}
