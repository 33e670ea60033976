// The elements at a few ranks of long rows, with one pass for each digit and nothing moved.
#include "candidates.cuh"
#include "cpu_codes.cuh"

// A task takes each of a row's `parts`, of `span` elements. `totals` starts as zeros, and has each
// digit of each rank of each row.
template <typename Order, int Ranks, int DigitBits, typename Read>
GK_INLINE void count_candidates(Read read, i64 task, i64 length, i64 parts, i64 span, int known,
                                const u64* found, u64* totals) {
    const i64 row = task / parts;
    const i64 first = task % parts * span;
    const Sieve<Order, Ranks, DigitBits> sieve(found, row, known);
    u32 counts[Ranks << DigitBits] = {};
    each_strip<Order>(read, row, first, lesser(first + span, length),
                      [&](i64, int size, auto*, auto* codes) {
                          int places[strip_width];
#pragma omp simd
                          for (int i = 0; i < size; ++i) places[i] = sieve.count_for(codes[i]);
                          int kept = 0;
                          for (int i = 0; i < size; ++i) {
                              places[kept] = places[i];
                              kept += places[i] >= 0;
                          }
                          for (int i = 0; i < kept; ++i) ++counts[places[i]];
                      });
    totals += row * (Ranks << DigitBits);
    for (int i = 0; i < Ranks << DigitBits; ++i) {
        if (counts[i] != 0) __atomic_fetch_add(totals + i, counts[i], __ATOMIC_RELAXED);
    }
}

// A task takes each rank of each row.
template <typename Order, int Ranks, int DigitBits, typename Read, typename Next, typename Keys>
GK_INLINE void narrow_candidates(Read, i64 job, int known, const i64* ranks, const u64* found,
                                 const u64* totals, Next next, Keys keys) {
    const Sieve<Order, Ranks, DigitBits> sieve(found, job / Ranks, known);
    const Candidates own = sieve.candidates(job % Ranks);
    totals += job / Ranks * (Ranks << DigitBits) + sieve.counts_for(own.prefix);
    u64 before = own.before;
    for (int digit = 0; digit < 1 << DigitBits; before += totals[digit++]) {
        if (u64(ranks[job]) - before < totals[digit])
            sieve.narrow(job, digit, before, totals[digit], next, keys);
    }
}
