// The CPU scatters from one thread, so only the GPU needs atomics.
#include "arithmetic.cuh"

#ifdef __CUDACC__

template <typename Word, typename T, typename Merge>
GK_INLINE void merge_word(Word* word, T value, Merge merge) {
    for (Word seen = *static_cast<volatile Word*>(word);;) {
        const Word wanted = bit_cast<Word>(merge(bit_cast<T>(seen), value));
        const Word found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
        if (found == seen) return;
        seen = found;
    }
}

template <typename T, typename Merge>
GK_INLINE void merge_by_exchange(T* place, T value, Merge merge) {
    if constexpr (sizeof(T) == 4) {
        merge_word(reinterpret_cast<u32*>(place), value, merge);
    } else {
        merge_word(reinterpret_cast<u64*>(place), value, merge);
    }
}

template <typename T>
constexpr bool is_float = T(0.5) != T(0);

template <typename T>
GK_INLINE void scatter_sum(T* place, T value) {
    atomicAdd(place, value);
}

GK_INLINE void scatter_sum(i64* place, i64 value) {
    atomicAdd(reinterpret_cast<u64*>(place), u64(value));
}

// The f32 atomic flushes subnormals, which only values this small can notice.
GK_INLINE void scatter_sum(f32* place, f32 value) {
    if (fabsf(value) < 0x1p-100f) {
        merge_by_exchange(place, value, [](f32 a, f32 b) { return a + b; });
    } else {
        atomicAdd(place, value);
    }
}

// Shared memory adds only 32 bits at a time. A loop of exchanges would do 64, but would slow down
// where many threads meet.
template <typename T>
GK_INLINE void scatter_shared_sum(T* place, T value) {
    if constexpr (sizeof(T) == 8 && !is_float<T>) {
        u32* const words = reinterpret_cast<u32*>(place);
        const u32 low = u32(value);
        const bool carries = u32(atomicAdd(words, low) + low) < low;
        const u32 high = u32(u64(value) >> 32) + carries;
        if (high != 0) atomicAdd(words + 1, high);
    } else {
        scatter_sum(place, value);
    }
}

// The element's place in a block's cache, or -1 if another has it. An owner never changes.
template <int Count>
GK_INLINE int claim(i32* owners, i32 element) {
    const int place = int(u32(element) % Count);
    i32 owner = *static_cast<volatile i32*>(owners + place);
    if (owner == -1) owner = atomicCAS(owners + place, -1, element);
    return owner == -1 || owner == element ? place : -1;
}

template <typename T>
GK_INLINE void scatter_minimum(T* place, T value) {
    if constexpr (is_float<T>) {
        merge_by_exchange(place, value, [](T a, T b) { return minimum(a, b); });
    } else {
        atomicMin(place, value);
    }
}

template <typename T>
GK_INLINE void scatter_maximum(T* place, T value) {
    if constexpr (is_float<T>) {
        merge_by_exchange(place, value, [](T a, T b) { return maximum(a, b); });
    } else {
        atomicMax(place, value);
    }
}

#else

template <typename T>
GK_INLINE void scatter_sum(T* place, T value) {
    if constexpr (T(0.5) != T(0)) {
        *place += value;
    } else {
        *place = T(u64(*place) + u64(value));
    }
}

template <typename T>
GK_INLINE void scatter_minimum(T* place, T value) {
    *place = minimum(*place, value);
}

template <typename T>
GK_INLINE void scatter_maximum(T* place, T value) {
    *place = maximum(*place, value);
}

#endif
