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
        // From the same in C++, the assembler makes five instructions, and not three. It tests all
        // the bits of one register at once, and that of CUDA 13.0 can run out of predicates for
        // eight.
        u32 alike;
        asm("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
            "vote.ballot.sync.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
            : "=r"(alike)
            : "r"(digit >> bit / 4 * 4), "r"(1u << bit % 4));
        lanes &= alike;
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
    static GK_INLINE Word look_back(const Word* own, int pitch, i64 earlier_tiles) {
        constexpr int in_flight = 4;
        for (Word before = 0;;) {
            Word seen[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; ++i)
                seen[i] = load_coherent(own - lesser<i64>(i + 1, earlier_tiles) * pitch);
#pragma unroll
            for (int i = 0; i < in_flight && seen[i] != 0; ++i, own -= pitch, --earlier_tiles) {
                before += seen[i] % of_tile;
                if (seen[i] >= of_row) return before;
            }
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
    // Loops that keep nothing in registers are unrolled only so far, which compiles sooner.
    constexpr int batch = 8;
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

    const auto position_at = [=](int place) {
        if constexpr (is_given<From>) {
            return __ldg(from + row * length + first + place);
        } else {
            return Word(first + place);
        }
    };
    totals += (row * Passes + pass) * digits;
    if constexpr (is_given<Keys>) keys += row * count;
    if constexpr (is_given<Positions>) positions += row * count;
    // Where the whole row has one digit, as the high ones of small integers do, nothing changes
    // places.
    if (totals[digit_of(read(row, 0))] == u64(length)) {
        const int wanted = int(lesser<i64>(size, count - lesser(first, count)));
#pragma unroll 1
        for (int start = threadIdx.x; start < wanted; start += batch * threads) {
            T elements[batch];
#pragma unroll
            for (int i = 0; i < batch; ++i)
                elements[i] = read(row, first + lesser(start + i * threads, size - 1));
#pragma unroll
            for (int i = 0; i < batch; ++i) {
                const int place = start + i * threads;
                if (place >= wanted) continue;
                if constexpr (is_given<Keys>) keys[first + place] = elements[i];
                if constexpr (is_given<Positions>) positions[first + place] = position_at(place);
            }
        }
        return;
    }

    T elements[Points];
    u32 tags[Points];
    // What overhangs the row goes to the end of the tile. A whole tile of keys alone is spared
    // those tests. A pass with positions waits for memory, and would only take longer to compile.
    const auto load = [&](bool is_whole) {
#pragma unroll
        for (int i = 0; i < Points; ++i) {
            const int place = own_first + i * warp_size;
            elements[i] = read(row, first + (is_whole ? place : lesser(place, size - 1)));
            tags[i] = is_whole || place < size ? digit_of(elements[i]) : digits - 1;
        }
    };
    (size == capacity && !is_given<Positions>) ? load(true) : load(false);
    for (int digit = lane; digit < digits; digit += warp_size) warp_counts[digit] = 0;
    __syncwarp();

    // Each tag gets, above its digit, how many of the warp's with that digit come before it.
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const u32 digit = tags[i];
        const u32 alike = lanes_alike<DigitBits>(digit);
        const u32 earlier = warp_counts[digit] + __popc(alike & lanes_before());
        __syncwarp();
        if (alike >> lane == 1) warp_counts[digit] = earlier + 1;
        __syncwarp();
        tags[i] = earlier * digits + digit;
    }
    __syncthreads();

    u32 total = 0;
#pragma unroll
    for (int warp = 0; warp < threads / warp_size; ++warp)
        total += counts[warp * digits + threadIdx.x];
    Word* const report = reports + ticket * digits + threadIdx.x;
    Word before = 0;
    if (first == 0) before = sum_before(Word(totals[threadIdx.x]), sums);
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
        if constexpr (is_given<Positions>)
            held_positions[slot] = position_at(lesser(own_first + i * warp_size, size - 1));
    }
    if (first > 0) {
        before = Report<Word>::look_back(report, digits, first / capacity);
        store_coherent(report, Report<Word>::of_row + before + total);
    }
    distances[threadIdx.x] = before - start;
    __syncthreads();

#pragma unroll batch
    for (int i = 0; i < Points; ++i) {
        const int slot = i * threads + threadIdx.x;
        const T x = held[slot];
        const Word rank = distances[digit_of(x)] + slot;
        if (slot >= size || rank >= Word(count)) continue;
        if constexpr (is_given<Keys>) keys[rank] = x;
        if constexpr (is_given<Positions>) positions[rank] = held_positions[slot];
    }
}
