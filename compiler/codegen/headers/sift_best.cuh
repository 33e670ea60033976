// The first of each row's order, where they are too many for a warp to hold. A block finds a bound
// on their entries digit by digit, gathers all that are within it, and sorts only those.
#include "bitonic.cuh"
#include "counts.cuh"

// The block's threads visit each of so many entries, but for those that only fill a list up.
template <int Threads, typename EntryAt, typename Visit>
GK_INLINE void each_entry(EntryAt entry_at, int size, Visit visit) {
    constexpr int loads = 16;
#pragma unroll 1
    for (int start = threadIdx.x; start < size; start += loads * Threads) {
        u64 entries[loads];
#pragma unroll
        for (int i = 0; i < loads; ++i)
            entries[i] = entry_at(lesser(start + i * Threads, size - 1));
#pragma unroll
        for (int i = 0; i < loads; ++i) {
            if (start + i * Threads < size && entries[i] != Entries<false>::last())
                visit(entries[i]);
        }
    }
}

// Leaves in `found` the digit of the entry at `rank`, how many entries have a lesser one, and how
// many have no greater one. `below` of them come before all that are counted.
template <int Threads, int Digits>
GK_INLINE void find_digit(const u32* counts, u32 rank, u32 below, u64* sums, u32* found) {
    constexpr int share = Digits / Threads;
    const int first = threadIdx.x * share;
    u32 total = 0;
    for (int digit = first; digit < first + share; ++digit) total += counts[digit];
    below += sum_before(total, sums);
    for (int digit = first; digit < first + share; below += counts[digit++]) {
        if (rank - below >= counts[digit]) continue;
        found[0] = digit;
        found[1] = below;
        found[2] = below + counts[digit];
    }
}

// It takes the same parts and arrays as keep_best, with a block for each part. The last four are
// shared: the block's entries, a count for each digit, a sum for each warp, and four words.
template <typename Order, int Threads, int Points, int DigitBits, typename Read, typename From,
          typename To, typename Keys, typename Positions>
GK_INLINE void sift_best(Read read, i64 job, i64 rows, i64 length, i64 parts, i64 span, int count,
                         From from, To to, Keys keys, Positions positions, u64* room, u32* counts,
                         u64* sums, u32* found) {
    using Pairs = Entries<false>;
    constexpr int digits = 1 << DigitBits;
    constexpr int capacity = Threads * Points;
    const i64 row = job / parts;
    if (row >= rows) return;
    const i64 first = job % parts * span;
    const int size = int(lesser(span, length - first));
    const auto entry_at = [&](int place) {
        if constexpr (is_given<From>) {
            return from[row * length + first + place];
        } else {
            return Pairs::make(Order::encode(read(row, first + place)), first + place);
        }
    };

    // No two entries are alike, so this ends.
    u64 prefix = 0;
    u64 greatest = Pairs::last();
    u32 below = 0;
    for (int unknown = Order::width + 32, within = size; within > capacity;) {
        const int bits = lesser(unknown, DigitBits);
        unknown -= bits;
        for (int digit = threadIdx.x; digit < digits; digit += Threads) counts[digit] = 0;
        __syncthreads();
        if (threadIdx.x == 0) found[2] = 0;
        each_entry<Threads>(entry_at, size, [&](u64 entry) {
            const u64 digit = (entry >> unknown) - (prefix << bits);
            if (digit < 1u << bits) atomicAdd(counts + digit, 1u);
        });
        __syncthreads();
        find_digit<Threads, digits>(counts, count - 1, below, sums, found);
        __syncthreads();
        within = found[2];
        if (within == 0) break;  // the part has fewer than `count`
        prefix = (prefix << bits) + found[0];
        below = found[1];
        greatest = ((prefix + 1) << unknown) - 1;
    }

    if (threadIdx.x == 0) found[3] = 0;
    __syncthreads();
    each_entry<Threads>(entry_at, size, [&](u64 entry) {
        if (entry <= greatest) room[atomicAdd(found + 3, 1u)] = entry;
    });
    __syncthreads();
    u64 entries[Points];
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const u32 place = i * Threads + threadIdx.x;
        entries[i] = place < found[3] ? room[place] : Pairs::last();
    }
    Bitonic<Threads, Threads>::sort(entries, room);

#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const int rank = threadIdx.x * Points + i;
        if (rank >= count) continue;
        const i64 at = job * count + rank;
        const i64 position = Pairs::position(entries[i]);
        if constexpr (is_given<To>) to[at] = entries[i];
        if constexpr (is_given<Positions>) positions[at] = position;
        if constexpr (is_given<Keys>)
            keys[at] = Order::recover(Pairs::code(entries[i]), read, row, position);
    }
}
