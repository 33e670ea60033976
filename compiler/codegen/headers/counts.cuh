// A block's counts of digits.
#include "order.cuh"
#include "team.cuh"

// The sum over the block's earlier threads. `sums` is shared, with one for each warp.
template <typename Count>
GK_INLINE Count sum_before(Count own, u64* sums) {
    const int lane = threadIdx.x % warp_size;
    Count sum = own;
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        const Count earlier = move_words(sum, [=](u32 word, int) {
            return __shfl_up_sync(whole_warp, word, distance, warp_size);
        });
        if (lane >= distance) sum += earlier;
    }
    if (lane == warp_size - 1) sums[threadIdx.x / warp_size] = sum;
    __syncthreads();
    for (int warp = 0; warp < threadIdx.x / warp_size; ++warp) sum += Count(sums[warp]);
    __syncthreads();
    return sum - own;
}

// Has `tally` count the code of each element from `first` to `end` into the shared `counts`, and
// adds those to `totals`.
template <typename Order, int Threads, int Counts, typename Read, typename Tally>
GK_INLINE void count_stretch(Read read, i64 row, i64 first, i64 end, u32* counts, u64* totals,
                             Tally tally) {
    constexpr int loads = sizeof(typename Order::Element) > 4 ? 8 : 16;
    for (int i = threadIdx.x; i < Counts; i += Threads) counts[i] = 0;
    __syncthreads();
    i64 place = first + threadIdx.x;
    for (; place + (loads - 1) * Threads < end; place += loads * Threads) {
        typename Order::Element elements[loads];
#pragma unroll
        for (int i = 0; i < loads; ++i) elements[i] = read(row, place + i * Threads);
#pragma unroll
        for (int i = 0; i < loads; ++i) tally(Order::encode(elements[i]));
    }
    for (; place < end; place += Threads) tally(Order::encode(read(row, place)));
    __syncthreads();
    for (int i = threadIdx.x; i < Counts; i += Threads) {
        if (counts[i] != 0) atomicAdd(totals + i, u64(counts[i]));
    }
}
