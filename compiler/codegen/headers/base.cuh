// Without __CUDA_ARCH__, these headers are plain C++ for the CPU.
#ifdef __CUDA_ARCH__
#define GK_INLINE __device__ __forceinline__
#else
#define GK_INLINE inline __attribute__((always_inline))
#endif

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

template <typename To, typename From>
GK_INLINE To bit_cast(From from) {
    union {
        From from;
        To to;
    } both{from};
    return both.to;
}
