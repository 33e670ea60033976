// Halves two at a time, as they lie in a register.
#include "half.cuh"
#include "vector.cuh"

template <int Bytes>
GK_INLINE f32 widen_bf16_lane(const Run<Bytes>& run, int i) {
    return bit_cast<f32>(i % 2 == 0 ? run.words[i / 2] << 16 : run.words[i / 2] & 0xffff0000);
}

GK_INLINE u32 round_pair(bf16* /*type*/, f32 low, f32 high) {
#if __CUDA_ARCH__ >= 800
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return to_bf16(low).bits | u32(to_bf16(high).bits) << 16;
#endif
}

GK_INLINE u32 round_pair(f16* /*type*/, f32 low, f32 high) {
#if __CUDA_ARCH__ >= 800
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return to_f16(low).bits | u32(to_f16(high).bits) << 16;
#endif
}

template <typename Half, int Count>
GK_INLINE Run<2 * Count> rounded_run_of(const f32 (&lanes)[Count]) {
    Run<2 * Count> run;
#pragma unroll
    for (int i = 0; i < Count / 2; ++i)
        run.words[i] = round_pair(static_cast<Half*>(nullptr), lanes[2 * i], lanes[2 * i + 1]);
    return run;
}

template <typename Half, int Count>
GK_INLINE void store_rounded(Half* to, const f32 (&lanes)[Count]) {
    *reinterpret_cast<Run<2 * Count>*>(to) = rounded_run_of<Half>(lanes);
}
