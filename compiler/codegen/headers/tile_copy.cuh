// Copies into a tile that run beside the thread, from sm_80 on. They are awaited in batches.
#include "primitives.cuh"
#include "vector.cuh"

#ifdef __CUDA_ARCH__

// So many bytes, or zeros. 16 go past the L1 cache, unless they are to be kept near.
template <int Bytes, bool IsKeptNear>
GK_INLINE void copy_run(void* shared, const void* global, bool is_wanted) {
#if __CUDA_ARCH__ >= 800
    const u32 to = shared_address(shared);
    const u64 from = __cvta_generic_to_global(global);
    const int bytes = is_wanted ? Bytes : 0;
    if constexpr (IsKeptNear || Bytes < 16) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from),
                     "n"(Bytes), "r"(bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                     "r"(bytes)
                     : "memory");
    }
#else
    *static_cast<Run<Bytes>*>(shared) =
        is_wanted ? *static_cast<const Run<Bytes>*>(global) : Run<Bytes>{};
#endif
}

GK_INLINE void close_batch() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most `Pending` of the latest batches are still under way.
template <int Pending>
GK_INLINE void await_batches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

#endif
