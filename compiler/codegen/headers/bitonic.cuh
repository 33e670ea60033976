// Bitonic sorts of the items that a team's threads hold in registers. Afterwards the first thread
// has the least, in order, and so on.
#include "order.cuh"
#include "team.cuh"

template <typename Item>
GK_INLINE void put_in_order(Item& first, Item& second) {
    const Item greater = second < first ? first : second;
    first = lesser(first, second);
    second = greater;
}

// Each item meets the one whose place differs in those bits.
template <int Bits, typename Item, int Points>
GK_INLINE void meet_within(Item (&items)[Points]) {
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        if (i < (i ^ Bits)) put_in_order(items[i], items[i ^ Bits]);
    }
}

// Sorts each bitonic run of that length.
template <int Run, typename Item, int Points>
GK_INLINE void merge_within(Item (&items)[Points]) {
    if constexpr (Run > 1) {
        meet_within<Run / 2>(items);
        merge_within<Run / 2>(items);
    }
}

template <int Run, typename Item, int Points>
GK_INLINE void sort_within(Item (&items)[Points]) {
    if constexpr (Run > 1) {
        sort_within<Run / 2>(items);
        meet_within<Run - 1>(items);
        merge_within<Run / 2>(items);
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
    // `distance`. `Mirror` turns an item's place into the other's.
    template <int Mirror, typename Item, int Points>
    static GK_INLINE void meet(Item (&items)[Points], int bits, int distance, Item* room) {
        Item others[Points];
        if (Team > warp_size && distance >= warp_size) {
#pragma unroll
            for (int i = 0; i < Points; ++i) room[i * Threads + threadIdx.x] = items[i];
            __syncthreads();
#pragma unroll
            for (int i = 0; i < Points; ++i)
                others[i] = room[(i ^ Mirror) * Threads + (threadIdx.x ^ bits)];
            __syncthreads();
        } else {
#pragma unroll
            for (int i = 0; i < Points; ++i) others[i] = from_partner(items[i ^ Mirror], bits);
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
            meet<0>(items, distance, distance, room);
        merge_within<Points>(items);
    }

    template <typename Item, int Points>
    static GK_INLINE void sort(Item (&items)[Points], Item* room = nullptr) {
        sort_within<Points>(items);
#pragma unroll(Points > 4 ? 1 : 5)
        for (int half = 1; half < Team; half *= 2) {
            meet<Points - 1>(items, 2 * half - 1, half, room);
            merge(items, half, room);
        }
    }
};
