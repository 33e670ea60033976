// An aligned run of 2 to 16 bytes, held in whole registers.
#include "base.cuh"

template <int Bytes>
struct alignas(Bytes) Run {
    u32 words[Bytes / 4];
};

template <>
struct Run<2> {
    u16 words[1];
};

template <typename T, int Bytes>
GK_INLINE T lane(const Run<Bytes>& run, int i) {
    if constexpr (sizeof(T) == 8)
        return bit_cast<T>(run.words[2 * i] | u64(run.words[2 * i + 1]) << 32);
    if constexpr (sizeof(T) == 4) return bit_cast<T>(run.words[i]);
    if constexpr (sizeof(T) == 2) return bit_cast<T>(u16(run.words[i / 2] >> 16 * (i % 2)));
    if constexpr (sizeof(T) == 1) return T(u8(run.words[i / 4] >> 8 * (i % 4)));
}

template <typename T, int Count>
GK_INLINE Run<Count * sizeof(T)> run_of(const T (&lanes)[Count]) {
    Run<Count * sizeof(T)> run{};
#pragma unroll
    for (int i = 0; i < Count; ++i) {
        if constexpr (sizeof(T) == 8) {
            run.words[2 * i] = u32(bit_cast<u64>(lanes[i]));
            run.words[2 * i + 1] = u32(bit_cast<u64>(lanes[i]) >> 32);
        }
        if constexpr (sizeof(T) == 4) run.words[i] = bit_cast<u32>(lanes[i]);
        if constexpr (sizeof(T) == 2)
            run.words[i / 2] |= u32(bit_cast<u16>(lanes[i])) << 16 * (i % 2);
        if constexpr (sizeof(T) == 1) run.words[i / 4] |= u32(u8(lanes[i])) << 8 * (i % 4);
    }
    return run;
}

template <typename T, int Count>
GK_INLINE void store_run(T* to, const T (&lanes)[Count]) {
    *reinterpret_cast<Run<Count * sizeof(T)>*>(to) = run_of(lanes);
}
