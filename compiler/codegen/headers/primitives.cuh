// All that threads share beyond CUDA's own built-ins. A simulator provides the same names.
#include "base.cuh"

#ifdef __CUDA_ARCH__

// Each `Tag` is an array of its own, so that no barrier is needed between their uses.
template <typename T, int Count, int Tag>
GK_INLINE T* shared_array() {
    __shared__ T array[Count];
    return array;
}

template <typename T>
GK_INLINE T load_coherent(const T* place) {
    return *static_cast<const volatile T*>(place);
}

template <typename T>
GK_INLINE void store_coherent(T* place, T value) {
    *static_cast<volatile T*>(place) = value;
}

#if __CUDA_ARCH__ >= 900
GK_INLINE void cluster_arrive() { asm volatile("barrier.cluster.arrive.aligned;" ::: "memory"); }
GK_INLINE void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// Writes to the same place in the shared memory of the cluster's block `rank`.
GK_INLINE void store_in_block(u32* place, u32 rank, u32 word) {
    u32 address = u32(__cvta_generic_to_shared(place));
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
}
#endif

#endif
