#include "math.cuh"

struct Philox {
    u32 words[4];
};

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
GK_INLINE Philox philox(Philox counter, u32 key0, u32 key1) {
    u32* const x = counter.words;
#ifdef __CUDA_ARCH__
#pragma unroll
#else
#pragma GCC unroll 10
#endif
    for (int round = 0; round < 10; ++round) {
        const u64 first = u64(0xD2511F53) * x[0];
        const u64 second = u64(0xCD9E8D57) * x[2];
        x[0] = u32(second >> 32) ^ x[1] ^ key0;
        x[1] = u32(second);
        x[2] = u32(first >> 32) ^ x[3] ^ key1;
        x[3] = u32(first);
        key0 += 0x9E3779B9;
        key1 += 0xBB67AE85;
    }
    return counter;
}

template <int First>
GK_INLINE u64 philox_pair(u64 seed, u64 counter) {
    const Philox block =
        philox({{u32(counter), u32(counter >> 32), 0, 0}}, u32(seed), u32(seed >> 32));
    return block.words[First] | u64(block.words[First + 1]) << 32;
}

GK_INLINE u64 philox_low(u64 seed, u64 counter) { return philox_pair<0>(seed, counter); }
GK_INLINE u64 philox_high(u64 seed, u64 counter) { return philox_pair<2>(seed, counter); }

// sqrt(-2 log(1 - u)). Near 0 the quick logarithm's absolute error would show, so a series is used.
GK_INLINE f32 normal_radius(u64 pair) {
    const f32 u = f32(i32(u32(pair) >> 8)) * 0x1p-24f;
    const f32 series = u * fmaf(u, fmaf(u, fmaf(u, 0.5f, 2.0f / 3), 1.0f), 2.0f);
#ifdef __CUDA_ARCH__
    f32 binary_log = 1 - u;
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(binary_log));
#else
    const f32 binary_log = log2f(1 - u);
#endif
    return fast_sqrt(u < 0x1p-5f ? series : binary_log * -1.3862943611f);
}

// 2 pi v, taken from -pi to pi, where the quick sine and cosine are accurate.
GK_INLINE f32 normal_angle(u64 pair) {
    return f32(i32(pair >> 32) >> 8) * (0x1p-23f * 3.14159265359f);
}
GK_INLINE f32 normal_cos(u64 pair) { return __cosf(normal_angle(pair)); }
#ifdef __CUDA_ARCH__
GK_INLINE f32 normal_sin(u64 pair) { return __sinf(normal_angle(pair)); }
#else
// A sine beside a cosine would become sincos, which has no vector form.
GK_INLINE f32 normal_sin(u64 pair) {
    return f32(cos(f64(normal_angle(pair)) - 1.5707963267948966));
}
#endif
