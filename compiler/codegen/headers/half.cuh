#include "base.cuh"

struct f16 {
    u16 bits;
};

struct bf16 {
    u16 bits;
};

GK_INLINE f32 widen(bf16 x) { return bit_cast<f32>(u32(x.bits) << 16); }

GK_INLINE f32 widen(f16 x) {
#ifdef __CUDA_ARCH__
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
#else
    const u32 magnitude = u32(x.bits & 0x7fff) << 13;
    const u32 finite = bit_cast<u32>(bit_cast<f32>(magnitude) * 0x1p112f);
    return bit_cast<f32>((magnitude >= 0x0f800000 ? magnitude | 0x7f800000 : finite) |
                         u32(x.bits & 0x8000) << 16);
#endif
}

GK_INLINE bf16 to_bf16(f32 x) {
#if __CUDA_ARCH__ >= 800
    // The instruction for a lone one has a quarter of this one's rate. With zeros below it, the
    // result is widened again for nothing.
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(pair) : "f"(x));
    __builtin_assume(u16(pair) == 0);
    return {u16(pair >> 16)};
#else
    const u32 bits = bit_cast<u32>(x);
    return {u16(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

GK_INLINE f16 to_f16(f32 x) {
#ifdef __CUDA_ARCH__
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return {bits};
#else
    const u32 magnitude = bit_cast<u32>(x) & 0x7fffffff;
    // Adding a half leaves a subnormal's digits, rounded, in the low bits.
    const u32 subnormal = bit_cast<u32>(bit_cast<f32>(magnitude) + 0.5f) - 0x3f000000;
    const u32 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const u32 bits = magnitude > 0x7f800000    ? 0x7fff
                     : magnitude >= 0x47800000 ? 0x7c00
                     : magnitude < 0x38800000  ? subnormal
                                               : normal;
    return {u16(bits | (bit_cast<u32>(x) >> 16 & 0x8000))};
#endif
}

// An inexact result is made odd, so that rounding it once more is as good as rounding once.
GK_INLINE f32 round_to_odd(f64 x) {
    const f32 near = f32(x);
    const bool overshot = x > 0 ? f64(near) > x : f64(near) < x;
    return bit_cast<f32>((bit_cast<u32>(near) - overshot) | (f64(near) != x));
}
