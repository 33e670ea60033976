// CUDA's names for the float functions. NVRTC has them built in, and the CPU takes the C library's.
#include "base.cuh"

#ifdef __CUDA_ARCH__

GK_INLINE f32 fast_sqrt(f32 x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

GK_INLINE f32 fast_exp2(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

GK_INLINE f32 fast_tanh(f32 x) {
#if __CUDA_ARCH__ >= 750
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return tanhf(x);
#endif
}

#else

// glibc's vector functions may be 4 ulp off. That vanishes when an f32 is worked out in f64, so
// they serve the kernels that need no more than f32.
#if defined(GK_VECTOR_MATH) && !defined(GK_F64_MATH)
#define GK_LIBM extern "C" __attribute__((const, simd("notinbranch")))
#else
#define GK_LIBM extern "C" __attribute__((const))
#endif
#define GK_UNARY(name)              \
    GK_LIBM f64 name(f64) noexcept; \
    GK_INLINE f32 name##f(f32 x) { return f32(name(f64(x))); }
#define GK_BINARY(name)                  \
    GK_LIBM f64 name(f64, f64) noexcept; \
    GK_INLINE f32 name##f(f32 x, f32 y) { return f32(name(f64(x), f64(y))); }
#define GK_EXACT(name)                                        \
    GK_INLINE f64 name(f64 x) { return __builtin_##name(x); } \
    GK_INLINE f32 name##f(f32 x) { return __builtin_##name##f(x); }

// clang-format off
GK_UNARY(exp2) GK_UNARY(expm1) GK_UNARY(log) GK_UNARY(log2) GK_UNARY(log10)
GK_UNARY(log1p) GK_UNARY(sin) GK_UNARY(cos) GK_UNARY(tan) GK_UNARY(asin) GK_UNARY(acos)
GK_UNARY(atan) GK_UNARY(sinh) GK_UNARY(cosh) GK_UNARY(tanh) GK_UNARY(asinh) GK_UNARY(acosh)
GK_UNARY(atanh) GK_UNARY(erf) GK_UNARY(erfc) GK_BINARY(pow) GK_BINARY(atan2) GK_BINARY(hypot)
GK_EXACT(sqrt) GK_EXACT(floor) GK_EXACT(ceil) GK_EXACT(trunc) GK_EXACT(rint) GK_EXACT(fabs)

GK_INLINE f64 fmod(f64 x, f64 y) { return __builtin_fmod(x, y); }
// clang-format on

// The commonest function has its own f32 code, which is within 1 ulp and several times as fast.
// With x = n log(2) + r, it is 2^n times the Taylor series of r.
GK_LIBM f64 exp(f64) noexcept;
GK_INLINE f32 expf(f32 x) {
    constexpr f32 least = -104, most = 89;  // beyond them, the result is 0 or inf
    constexpr f32 rounder = 0x1.8p23F;      // adding it leaves the nearest integer in the low bits
    constexpr f32 log_2_head = 0x1.62e4p-1F, log_2_tail = 0x1.7f7d1cp-20F;
    const f32 inside = x < least ? 0 : x > most ? most : x;
    const f32 rounded = inside * 0x1.715476p0F + rounder;
    const f32 n = rounded - rounder;
    const f32 head = inside - n * log_2_head, tail = n * log_2_tail;
    const f32 r = head - tail, square = r * r;
    const f32 series =
        (1.F / 2 + r * (1.F / 6)) +
        square * ((1.F / 24 + r * (1.F / 120)) + square * (1.F / 720 + r * (1.F / 5040)));
    // 2^n comes in two factors, so that each is a normal number.
    const u32 exponents = bit_cast<u32>(rounded) - bit_cast<u32>(rounder) + 2 * 127;
    const f32 scaled = (1 + (head + (square * series - tail))) * bit_cast<f32>(exponents / 2 << 23);
    return x < least ? 0 : scaled * bit_cast<f32>((exponents - exponents / 2) << 23);
}

GK_INLINE f64 copysign(f64 x, f64 y) { return __builtin_copysign(x, y); }
GK_INLINE f32 copysignf(f32 x, f32 y) { return __builtin_copysignf(x, y); }
// GCC would fold a negation into a fused multiply-add that has no other use, and so turn -0 into 0.
template <typename T>
GK_INLINE T used_twice(T x) {
    return x != x ? T(__builtin_nan("")) : x;
}
GK_INLINE f64 fma(f64 a, f64 b, f64 c) { return used_twice(__builtin_fma(a, b, c)); }
GK_INLINE f32 fmaf(f32 a, f32 b, f32 c) { return used_twice(__builtin_fmaf(a, b, c)); }
GK_INLINE f64 rsqrt(f64 x) { return 1 / sqrt(x); }
GK_INLINE f32 rsqrtf(f32 x) { return 1 / sqrtf(x); }
GK_INLINE f64 cbrt(f64 x) { return f64(__builtin_cbrtl(x)); }
GK_INLINE f32 cbrtf(f32 x) { return f32(__builtin_cbrt(x)); }

extern "C" f64 lgamma_r(f64, int*) noexcept;
GK_INLINE f64 lgamma(f64 x) {
    int sign = 0;
    return lgamma_r(x, &sign);
}
GK_INLINE f32 lgammaf(f32 x) { return f32(lgamma(x)); }

// Newton's method; in the tails on log(erfc(x)), which loses no digits.
GK_INLINE f64 erfinv(f64 y) {
    const f64 size = fabs(y);
    f64 x = sqrt(-log1p(-size * size));
    for (int step = 0; step < 6; ++step) {
        const f64 excess = size < 0.5 ? erf(x) - size : erfc(x) * log((1 - size) / erfc(x));
        x -= excess / (1.1283791670955126 * exp(-x * x));
    }
    return size == 1 ? y * __builtin_inf() : copysign(x, y);
}
GK_INLINE f32 erfinvf(f32 y) { return f32(erfinv(y)); }

// The CPU never fuses and has no faster functions, so the modes are one.
#define __fadd_rn(a, b) ((a) + (b))
#define __fsub_rn(a, b) ((a) - (b))
#define __fmul_rn(a, b) ((a) * (b))
#define __dadd_rn __fadd_rn
#define __dsub_rn __fsub_rn
#define __dmul_rn __fmul_rn
#define __fdividef(a, b) ((a) / (b))
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define __powf powf
#define fast_exp2 exp2f
#define fast_sqrt sqrtf
#define fast_tanh tanhf

#endif
