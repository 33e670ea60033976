// A block's stretch of an array, in shared memory. It lies there as it does in the array, modulo 16
// bytes, so that all but its ragged ends move in vectors.
#include "primitives.cuh"
#include "vector.cuh"

// A pointer that takes the array's own offsets.
template <typename T>
GK_INLINE T* window(Run<16>* room, const T* array, i64 first) {
    return reinterpret_cast<T*>(room) + reinterpret_cast<u64>(array + first) % 16 / sizeof(T) -
           first;
}

template <int Capacity, int Threads, bool IntoShared, typename T>
GK_INLINE void copy_stretch(T* to, const T* from, int count) {
    constexpr int lanes = 16 / sizeof(T);
    const int thread = threadIdx.x;
    const int to_boundary = (0 - reinterpret_cast<u64>(IntoShared ? from : to)) % 16 / sizeof(T);
    const int head = to_boundary < count ? to_boundary : count;
    const int vectors = (count - head) / lanes;
    Run<16>* const wide_to = reinterpret_cast<Run<16>*>(to + head);
    const Run<16>* const wide_from = reinterpret_cast<const Run<16>*>(from + head);
#pragma unroll
    for (int done = 0; done < Capacity / lanes; done += Threads) {
        if (done + thread >= vectors) continue;
        if constexpr (IntoShared) {
            start_copy(wide_to + done + thread, wide_from + done + thread);
        } else {
            wide_to[done + thread] = wide_from[done + thread];
        }
    }
    const int ragged = thread < head ? thread : thread + vectors * lanes;
    if (ragged < count) to[ragged] = from[ragged];
}
