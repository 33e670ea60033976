// Bitonic sorts of the items that a team's threads hold in registers. Afterwards the first thread
// has the least, in order, and so on. A thread holds 1, 3 or 5 times a power of two.
#include "order.cuh"
#include "team.cuh"

template <typename Item>
GK_INLINE void put_in_order(Item& first, Item& second) {
    const Item greater = second < first ? first : second;
    first = lesser(first, second);
    second = greater;
}

// In each run of that length, each item of the first half meets one of the second: in the same
// order, or mirrored.
template <int Run, bool IsMirrored, typename Item, int Points>
GK_INLINE void meet_within(Item (&items)[Points]) {
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        if (i % Run < Run / 2)
            put_in_order(items[i], items[IsMirrored ? i + Run - 1 - i % Run * 2 : i + Run / 2]);
    }
}

// Sorts each run of 1, 3 or 5, by the shortest network.
template <int Run, typename Item, int Points>
GK_INLINE void sort_odd_runs(Item (&items)[Points]) {
    static_assert(Run <= 5);
#pragma unroll
    for (int first = 0; first < Points; first += Run) {
        const auto meet = [&](int a, int b) { put_in_order(items[first + a], items[first + b]); };
        if constexpr (Run == 3) meet(0, 2), meet(0, 1), meet(1, 2);
        if constexpr (Run == 5) {
            meet(0, 3), meet(1, 4), meet(0, 2), meet(1, 3), meet(0, 1);
            meet(2, 4), meet(1, 2), meet(3, 4), meet(2, 3);
        }
    }
}

// Sorts each bitonic run of that length.
template <int Run, typename Item, int Points>
GK_INLINE void merge_within(Item (&items)[Points]) {
    if constexpr (Run % 2 == 0) {
        meet_within<Run, false>(items);
        merge_within<Run / 2>(items);
    } else {
        sort_odd_runs<Run>(items);
    }
}

template <int Run, typename Item, int Points>
GK_INLINE void sort_within(Item (&items)[Points]) {
    if constexpr (Run % 2 == 0) {
        sort_within<Run / 2>(items);
        meet_within<Run, true>(items);
        merge_within<Run / 2>(items);
    } else {
        sort_odd_runs<Run>(items);
    }
}

template <typename Item>
GK_INLINE Item from_partner(Item item, int bits) {
    return move_words(
        item, [=](u32 word, int) { return __shfl_xor_sync(whole_warp, word, bits, warp_size); });
}

// A team larger than a warp passes its items through `room`, and the whole block must then come.
template <int Team, int Threads>
struct Bitonic {
    // Each item meets one of the thread whose number differs in `bits`, the highest of which is
    // `distance`. The other has the same place, or the mirrored one.
    template <bool IsMirrored, typename Item, int Points>
    static GK_INLINE void meet(Item (&items)[Points], int bits, int distance, Item* room) {
        const auto other = [](int i) { return IsMirrored ? Points - 1 - i : i; };
        Item others[Points];
        if (Team > warp_size && distance >= warp_size) {
#pragma unroll
            for (int i = 0; i < Points; ++i) room[i * Threads + threadIdx.x] = items[i];
            __syncthreads();
#pragma unroll
            for (int i = 0; i < Points; ++i)
                others[i] = room[other(i) * Threads + (threadIdx.x ^ bits)];
            __syncthreads();
        } else {
#pragma unroll
            for (int i = 0; i < Points; ++i) others[i] = from_partner(items[other(i)], bits);
        }
        const bool is_first = (threadIdx.x & distance) == 0;
#pragma unroll
        for (int i = 0; i < Points; ++i)
            items[i] = (others[i] < items[i]) == is_first ? others[i] : items[i];
    }

    // Sorts the bitonic items of each so many threads.
    template <typename Item, int Points>
    static GK_INLINE void merge(Item (&items)[Points], int threads, Item* room = nullptr) {
#pragma unroll(Points > 4 ? 1 : 5)
        for (int distance = threads / 2; distance > 0; distance /= 2)
            meet<false>(items, distance, distance, room);
        merge_within<Points>(items);
    }

    template <typename Item, int Points>
    static GK_INLINE void sort(Item (&items)[Points], Item* room = nullptr) {
        sort_within<Points>(items);
#pragma unroll(Points > 4 ? 1 : 5)
        for (int half = 1; half < Team; half *= 2) {
            meet<true>(items, 2 * half - 1, half, room);
            merge(items, half, room);
        }
    }
};
