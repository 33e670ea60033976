#include "primitives.cuh"

// Asks the L2 cache for the whole 16-byte vectors in share number `tile` of an array.
template <typename T>
GK_INLINE void prefetch_share(const T* array, i64 tile, i64 share, i64 elements) {
    if (threadIdx.x != 0 || (tile + 1) * share >= elements - 16) return;
    const u64 begin = (reinterpret_cast<u64>(array + tile * share) + 15) / 16 * 16;
    const u64 end = (reinterpret_cast<u64>(array + (tile + 1) * share) + 15) / 16 * 16;
    if (end > begin) prefetch(reinterpret_cast<const u8*>(begin), u32(end - begin));
}
