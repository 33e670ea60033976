// Loads and stores of runs that the launch will not touch again, which the L2 cache gives up first.
#include "vector.cuh"

template <int Bytes>
GK_INLINE Run<Bytes> load_last(const Run<Bytes>* place) {
#ifdef __CUDA_ARCH__
    if constexpr (Bytes == 16)
        return bit_cast<Run<16>>(__ldcs(reinterpret_cast<const uint4*>(place)));
    if constexpr (Bytes == 8)
        return bit_cast<Run<8>>(__ldcs(reinterpret_cast<const uint2*>(place)));
    if constexpr (Bytes < 8) return {__ldcs(place->words)};
#else
    return *place;
#endif
}

template <int Bytes>
GK_INLINE void store_last(void* place, const Run<Bytes>& run) {
#ifdef __CUDA_ARCH__
    if constexpr (Bytes == 16) __stcs(static_cast<uint4*>(place), bit_cast<uint4>(run));
    if constexpr (Bytes == 8) __stcs(static_cast<uint2*>(place), bit_cast<uint2>(run));
    if constexpr (Bytes < 8) __stcs(static_cast<Run<Bytes>*>(place)->words, run.words[0]);
#else
    *static_cast<Run<Bytes>*>(place) = run;
#endif
}
