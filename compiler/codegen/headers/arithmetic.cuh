// The operations that C++ leaves undefined somewhere, or defines otherwise than gk does.
#include "math.cuh"
#include "shield.cuh"

template <typename T>
constexpr bool is_signed = T(-1) < T(0);

template <typename T>
GK_INLINE T minimum(T a, T b) {
    return a < b ? a : b;
}

template <typename T>
GK_INLINE T maximum(T a, T b) {
    return a > b ? a : b;
}

// The two choices differ only for zeros of both signs and for NaN. Their bits together are then -0
// or a NaN.
template <typename Bits, typename T>
GK_INLINE T float_minimum(T a, T b) {
    return bit_cast<T>(bit_cast<Bits>(a < b ? a : b) | bit_cast<Bits>(b < a ? b : a));
}

GK_INLINE f64 minimum(f64 a, f64 b) { return float_minimum<u64>(a, b); }
GK_INLINE f64 maximum(f64 a, f64 b) { return -float_minimum<u64>(-a, -b); }

#if __CUDA_ARCH__ >= 800
GK_INLINE f32 minimum(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

GK_INLINE f32 maximum(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
GK_INLINE f32 minimum(f32 a, f32 b) { return float_minimum<u32>(a, b); }
GK_INLINE f32 maximum(f32 a, f32 b) { return -float_minimum<u32>(-a, -b); }
#endif

template <typename T>
GK_INLINE T magnitude(T x) {
    return x < T(0) ? shielded(T(0 - u64(x))) : x;
}

template <typename T>
GK_INLINE T sign(T x) {
    return x != x ? x : T((x > T(0)) - (x < T(0)));
}

template <typename T>
GK_INLINE T floor_divide(T a, T b) {
    if (b == 0) return 0;
    if (is_signed<T> && b == T(-1)) return shielded(T(0 - u64(a)));
    return T(a / b - (a % b != 0 && (a < T(0)) != (b < T(0))));
}

template <typename T>
GK_INLINE T modulo(T a, T b) {
    if (b == 0 || (is_signed<T> && b == T(-1))) return 0;
    const T rest = a % b;
    return rest != 0 && (rest < T(0)) != (b < T(0)) ? T(rest + b) : rest;
}

// As Python does it: the remainder is exact, and the quotient agrees with it.
template <typename T>
GK_INLINE T float_modulo(T a, T b) {
    const T rest = T(fmod(a, b));
    return rest == 0 ? T(copysign(T(0), b)) : (b < 0) != (rest < 0) ? rest + b : rest;
}

template <typename T>
GK_INLINE T float_floor_divide(T a, T b) {
    if (b == 0) return a / b;
    const T rest = T(fmod(a, b));
    const T quotient = (a - rest) / b - T(rest != 0 && (b < 0) != (rest < 0));
    const T whole = T(floor(quotient));
    return quotient == 0 ? T(copysign(T(0), a / b)) : quotient - whole > T(0.5) ? whole + 1 : whole;
}

template <typename T>
GK_INLINE T power(T base, T exponent) {
    if (exponent < T(0) && base != T(1) && base != T(-1)) return 0;
    u64 result = 1;
    for (u64 x = u64(base), n = exponent < T(0) ? u64(exponent) & 1 : u64(exponent); n != 0;
         x *= x, n /= 2) {
        if (n % 2 != 0) result *= x;
    }
    return T(result);
}

template <typename T>
GK_INLINE T shift_left(T x, T count) {
    return u64(count) < 8 * sizeof(T) ? T(u64(x) << count) : T(0);
}

template <typename T>
GK_INLINE T shift_right(T x, T count) {
    return u64(count) < 8 * sizeof(T) ? T(x >> count) : T(x < T(0) ? -1 : 0);
}

template <typename T>
GK_INLINE T popcount(T x) {
    const u64 bits = u64(x) << (64 - 8 * sizeof(T));
#ifdef __CUDA_ARCH__
    return T(__popcll(bits));
#else
    return T(__builtin_popcountll(bits));
#endif
}

// Truncates a float and saturates; NaN gives 0.
template <typename T, typename Float>
GK_INLINE T saturate(Float x) {
    constexpr T most = T(~u64(0) >> (64 - 8 * sizeof(T) + is_signed<T>));
    constexpr T least = T(~most);
#ifdef __CUDA_ARCH__
    // The conversion itself saturates, and from f32 to 32 bits or fewer it takes NaN to 0.
    if constexpr (sizeof(T) < 4 && sizeof(Float) == 4)
        return T(minimum<i32>(maximum<i32>(__float2int_rz(x), least), most));
#endif
    if (x != x) return 0;
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 4 && sizeof(Float) == 4)
        return is_signed<T> ? T(__float2int_rz(x)) : T(__float2uint_rz(x));
    if constexpr (sizeof(T) == 4)
        return is_signed<T> ? T(__double2int_rz(x)) : T(__double2uint_rz(x));
#else
    // GCC turns a cast back to float into trunc(x), which would keep the sign of a zero.
    if (x > Float(-1) && x < Float(1)) return 0;
#endif
    return x <= Float(least) ? least : x >= Float(most) ? most : T(x);
}
