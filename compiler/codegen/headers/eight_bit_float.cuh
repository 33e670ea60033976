// Casts to these round to even, and saturate. Only an f8e5m2 has infinities, and it keeps them.
#include "half.cuh"

enum class f8e4m3 : u8 {};
enum class f8e5m2 : u8 {};

GK_INLINE f32 widen(f8e5m2 x) { return widen(f16{u16(u32(x) << 8)}); }

// In the low bits of an f16's exponent, its own is short by 8.
GK_INLINE f32 widen(f8e4m3 x) {
    const u32 magnitude = u32(x) & 0x7f;
    const u32 half = magnitude == 0x7f ? 0x7e00 : magnitude << 7;
    return widen(f16{u16(half | (u32(x) & 0x80) << 8)}) * 256.0f;
}

template <int FractionBits, int Bias, u32 Largest>
GK_INLINE u32 round_to_eight_bits(f32 x) {
    constexpr int dropped = 23 - FractionBits;
    constexpr u32 least_normal = u32(128 - Bias) << 23;
    // The last digit of this number is worth the least subnormal, so adding it rounds one.
    constexpr u32 rounder = least_normal + (u32(dropped) << 23);
    const u32 magnitude = bit_cast<u32>(x) & 0x7fffffff;
    const u32 subnormal =
        bit_cast<u32>(bit_cast<f32>(magnitude) + bit_cast<f32>(rounder)) - rounder;
    const u32 rounded = magnitude + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    const u32 normal = (rounded >> dropped) - (u32(127 - Bias) << FractionBits);
    const u32 bits = magnitude < least_normal ? subnormal : normal < Largest ? normal : Largest;
    return magnitude > 0x7f800000 ? 0x7f : bits | (bit_cast<u32>(x) >> 24 & 0x80);
}

GK_INLINE f8e4m3 to_f8e4m3(f32 x) {
#if __CUDA_ARCH__ >= 890
    u16 bits;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(x));
#else
    const u32 bits = round_to_eight_bits<3, 7, 0x7e>(x);
#endif
    return f8e4m3(u8(bits));
}

GK_INLINE f8e5m2 to_f8e5m2(f32 x) {
#if __CUDA_ARCH__ >= 890
    u16 bits;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(bits) : "f"(x));
#else
    const u32 bits = round_to_eight_bits<2, 15, 0x7b>(x);
#endif
    return f8e5m2(u8(bits + ((bit_cast<u32>(x) & 0x7fffffff) == 0x7f800000)));
}
