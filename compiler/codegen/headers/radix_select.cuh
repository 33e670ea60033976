// The elements at a few ranks of long rows, with one pass for each digit. Once the candidates are
// few, a pass lists them, and the next reads only that list.
#include "candidates.cuh"
#include "counts.cuh"

// A block takes each of a row's `parts`, of `span` elements. `totals` starts as zeros, and has each
// digit of each rank of each row. `from` and `to` have room for lists of `capacity` for each row.
// Their lengths start as zeros, and those of each pass follow the last one's. `counts` is shared.
template <typename Order, int Threads, int Ranks, int DigitBits, typename Read, typename Element>
GK_INLINE void count_candidates(Read read, i64 block, i64 length, i64 parts, i64 span, int known,
                                i64 rows, i64 capacity, const u64* found, u64* totals,
                                const Element* from, Element* to, u64* lengths, u32* counts) {
    const i64 row = block / parts;
    const Sieve<Order, Ranks, DigitBits> sieve(found, row, known);
    lengths += known / DigitBits * rows + row;
    const i64 listed = i64(lengths[0]);
    const bool lists = known > 0 && sieve.count() <= u64(capacity);
    const auto tally = [&](typename Order::Code code) {
        const int place = sieve.count_for(code);
        if (place < 0) return;
        atomicAdd(counts + place, 1u);
        if (lists) to[row * capacity + atomicAdd(lengths + rows, u64(1))] = Order::decode(code);
    };
    constexpr int all_counts = Ranks << DigitBits;
    totals += row * all_counts;
    const i64 share = listed == 0 ? span : (listed + parts - 1) / parts;
    const i64 first = block % parts * share;
    const i64 end = lesser(first + share, listed == 0 ? length : listed);
    const auto read_list = [&](i64, i64 place) { return from[row * capacity + place]; };
    if (listed == 0) {
        count_stretch<Order, Threads, all_counts>(read, row, first, end, counts, totals, tally);
    } else {
        count_stretch<Order, Threads, all_counts>(read_list, row, first, end, counts, totals,
                                                  tally);
    }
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
        if (u64(ranks[job]) - before < totals[digit])
            sieve.narrow(job, digit, before, totals[digit], next, keys);
    }
}
