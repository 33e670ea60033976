#include "base.cuh"

// Keeps the first fault of a stream: its tag, then the index and the size.
GK_INLINE void report(u64* record, u64 tag, i64 index, i64 size) {
#ifdef __CUDACC__
    if (*static_cast<volatile u64*>(record) != 0 || atomicCAS(record, 0, tag) != 0) return;
#else
    if (!__sync_bool_compare_and_swap(record, 0, tag)) return;
#endif
    record[1] = u64(index);
    record[2] = u64(size);
}

template <bool FromEnd>
GK_INLINE i64 position(i64 index, i64 size, bool needed, u64* record, u64 tag) {
    const u64 place = u64(index) + (FromEnd && index < 0 ? u64(size) : 0);
    if (place < u64(size)) return i64(place);
    if (needed) report(record, tag, index, size);
    return 0;
}
