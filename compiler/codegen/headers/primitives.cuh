// All that threads share beyond CUDA's own built-ins. A simulator provides the same names.
#include "base.cuh"

#ifdef __CUDA_ARCH__

// Each `Tag` is an array of its own.
template <typename T, int Count, int Tag, int Alignment = alignof(T)>
GK_INLINE T* shared_array() {
    alignas(Alignment) __shared__ T array[Count];
    return array;
}

// An array that many bytes into the shared memory that the launch asked for.
template <typename T, int Count, int Offset>
GK_INLINE T* shared_part() {
    extern __shared__ __align__(1024) u8 whole[];
    return reinterpret_cast<T*>(whole + Offset);
}

template <typename T>
GK_INLINE T load_coherent(const T* place) {
    return *static_cast<const volatile T*>(place);
}

template <typename T>
GK_INLINE void store_coherent(T* place, T value) {
    *static_cast<volatile T*>(place) = value;
}

GK_INLINE u32 shared_address(const void* place) { return u32(__cvta_generic_to_shared(place)); }

// Copies 16 bytes into shared memory. They are there after finish_copies.
template <typename T>
GK_INLINE void start_copy(T* shared, const T* global) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(__cvta_generic_to_global(global))
                 : "memory");
#else
    *shared = *global;
#endif
}

GK_INLINE void finish_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

#if __CUDA_ARCH__ >= 900
GK_INLINE void prefetch(const u8* first, u32 bytes) {
    asm volatile(
        "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(first)),
        "r"(bytes));
}

GK_INLINE void cluster_arrive() {
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}
GK_INLINE void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
// NVRTC 12.0 has no st.async. Plain stores serve, and the cluster's barrier shows them to all.
GK_INLINE void open_mailbox(u64*) {}

GK_INLINE void send_word(u32* place, u64*, u32 rank, u32 word) {
    asm volatile(
        "{ .reg .b32 place; mapa.shared::cluster.u32 place, %0, %1;"
        "st.shared::cluster.u32 [place], %2; }" ::"r"(shared_address(place)),
        "r"(rank), "r"(word)
        : "memory");
}

GK_INLINE void await_bytes(u64*, u32) {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
#else
// A mailbox counts the bytes that other blocks of the cluster send to this one. That needs none of
// the fences over all memory that come with a cluster's barrier.
GK_INLINE void open_mailbox(u64* box) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(
            shared_address(box))
        : "memory");
}

// Writes to the same place in the shared memory of the cluster's block `rank`.
GK_INLINE void send_word(u32* place, u64* box, u32 rank, u32 word) {
    asm volatile(
        "{ .reg .b32 place, box; mapa.shared::cluster.u32 place, %0, %2; mapa.shared::cluster.u32 "
        "box, %1, %2;"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [place], %3, [box]; }" ::
            "r"(shared_address(place)),
        "r"(shared_address(box)), "r"(rank), "r"(word)
        : "memory");
}

// All the cluster's threads call it.
GK_INLINE void await_bytes(u64* box, u32 bytes) {
    if (threadIdx.x == 0)
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(box)),
            "r"(bytes)
            : "memory");
    for (u32 done = 0; done == 0;) {
        asm volatile(
            "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, "
            "0, p; }"
            : "=r"(done)
            : "r"(shared_address(box))
            : "memory");
    }
}
#endif
#endif
#endif
