// Sorts long rows with one pass for each digit, from the lowest. The digits of all the passes are
// counted first. A tile then learns where its elements go by looking back at the earlier tiles.
#include "counts.cuh"

#ifdef __CUDA_ARCH__
// A bit for each lane of the warp that has the same digit.
template <int Bits>
GK_INLINE u32 lanes_alike(u32 digit) {
    u32 lanes = whole_warp;
#pragma unroll
    for (int bit = 0; bit < Bits; ++bit) {
        const bool is_set = (digit & 1u << bit) != 0;
        const u32 set = __ballot_sync(whole_warp, is_set);
        lanes &= is_set ? set : ~set;
    }
    return lanes;
}
#endif

// A block takes each of a row's `parts`, of `span` elements. `totals` starts as zeros, and has each
// digit of each pass of each row. `counts` is shared.
template <typename Order, int DigitBits, int Passes, typename Read>
GK_INLINE void count_digits(Read read, i64 block, i64 rows, i64 length, i64 parts, i64 span,
                            u64* totals, u32* counts) {
    constexpr int digits = 1 << DigitBits;
    const i64 row = block / parts;
    if (row >= rows) return;
    const i64 first = block % parts * span;
    const auto tally = [=](typename Order::Code code) {
#pragma unroll
        for (int pass = 0; pass < Passes; ++pass) {
            const u32 digit = Order::template digit<DigitBits>(code, pass * DigitBits);
            atomicAdd(counts + pass * digits + digit, 1u);
        }
    };
    count_stretch<Order, digits, Passes * digits>(read, row, first, lesser(first + span, length),
                                                  counts, totals + row * Passes * digits, tally);
}

// What a tile says about one digit: a count, under two bits that tell what it is of.
template <typename Word>
struct Report {
    static constexpr Word of_tile = Word(1) << (8 * sizeof(Word) - 2);
    // Of all that comes before the next tile's first element with this digit.
    static constexpr Word of_row = of_tile << 1;

    // All that comes before this tile's. The first tile of a row always reports of the row.
    static GK_INLINE Word look_back(const Word* own, int pitch) {
        for (Word before = 0;;) {
            own -= pitch;
            Word seen = 0;
            while (seen == 0) seen = load_coherent(own);
            before += seen % of_tile;
            if (seen >= of_row) return before;
        }
    }
};

// One pass, with a thread for each digit. `ticket` counts the blocks in the order in which they
// start, and `reports` starts as zeros. Without `from`, the positions are those in the row. The
// last five arrays are shared: each digit of each warp, one for each warp, one for each digit, and
// a tile each.
template <typename Order, int DigitBits, int Passes, int Points, typename Read, typename Word,
          typename From, typename Keys, typename Positions, typename T, typename HeldPositions>
GK_INLINE void move_by_digit(Read read, i64 ticket, i64 rows, i64 length, i64 count, int pass,
                             const u64* totals, Word* reports, From from, Keys keys,
                             Positions positions, u32* counts, u64* sums, Word* distances, T* held,
                             HeldPositions held_positions) {
    constexpr int digits = 1 << DigitBits;
    constexpr int threads = digits;
    constexpr int capacity = threads * Points;
    const i64 tiles = (length + capacity - 1) / capacity;
    const i64 row = ticket / tiles;
    if (row >= rows) return;
    const i64 first = ticket % tiles * capacity;
    const int size = int(lesser<i64>(length - first, capacity));
    const int lane = threadIdx.x % warp_size;
    const int own_first = threadIdx.x / warp_size * warp_size * Points + lane;
    u32* const warp_counts = counts + threadIdx.x / warp_size * digits;
    const auto digit_of = [=](T x) {
        return Order::template digit<DigitBits>(Order::encode(x), pass * DigitBits);
    };

    T elements[Points];
#pragma unroll
    for (int i = 0; i < Points; ++i)
        elements[i] = read(row, first + lesser(own_first + i * warp_size, size - 1));
    for (int digit = lane; digit < digits; digit += warp_size) warp_counts[digit] = 0;
    __syncwarp();

    // Each element's digit, and above it how many of the warp's with that digit come before it.
    // What overhangs the row goes to the end of the tile.
    u32 tags[Points];
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const u32 digit = own_first + i * warp_size < size ? digit_of(elements[i]) : digits - 1;
        const u32 alike = lanes_alike<DigitBits>(digit);
        const int leader = __ffs(alike) - 1;
        u32 earlier = 0;
        if (lane == leader) earlier = atomicAdd(warp_counts + digit, u32(__popc(alike)));
        earlier = __shfl_sync(whole_warp, earlier, leader, warp_size);
        tags[i] = (earlier + __popc(alike & ((1u << lane) - 1))) * digits + digit;
    }
    __syncthreads();

    u32 total = 0;
#pragma unroll
    for (int warp = 0; warp < threads / warp_size; ++warp)
        total += counts[warp * digits + threadIdx.x];
    Word* const report = reports + ticket * digits + threadIdx.x;
    Word before = 0;
    if (first == 0)
        before = sum_before(Word(totals[(row * Passes + pass) * digits + threadIdx.x]), sums);
    store_coherent(report,
                   (first == 0 ? Report<Word>::of_row : Report<Word>::of_tile) + before + total);
    const u32 start = sum_before(total, sums);
    u32 next = start;
#pragma unroll
    for (int warp = 0; warp < threads / warp_size; ++warp) {
        const u32 of_warp = counts[warp * digits + threadIdx.x];
        counts[warp * digits + threadIdx.x] = next;
        next += of_warp;
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const u32 slot = warp_counts[tags[i] % digits] + tags[i] / digits;
        held[slot] = elements[i];
        if constexpr (is_given<Positions>) {
            const i64 place = first + lesser(own_first + i * warp_size, size - 1);
            if constexpr (is_given<From>) {
                held_positions[slot] = __ldg(from + row * length + place);
            } else {
                held_positions[slot] = Word(place);
            }
        }
    }
    if (first > 0) {
        before = Report<Word>::look_back(report, digits);
        store_coherent(report, Report<Word>::of_row + before + total);
    }
    distances[threadIdx.x] = before - start;
    __syncthreads();

    if constexpr (is_given<Keys>) keys += row * count;
    if constexpr (is_given<Positions>) positions += row * count;
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const int slot = i * threads + threadIdx.x;
        const T x = held[slot];
        const Word rank = distances[digit_of(x)] + slot;
        if (slot >= size || rank >= Word(count)) continue;
        if constexpr (is_given<Keys>) keys[rank] = x;
        if constexpr (is_given<Positions>) positions[rank] = held_positions[slot];
    }
}
