// A load from the device's memory for which the L2 cache fetches all 256 bytes around it.
#include "vector.cuh"

template <typename T>
GK_INLINE T fetch_widely(const T* place) {
#if __CUDA_ARCH__ >= 800
    const auto address = __cvta_generic_to_global(place);
    Run<16> run;
    u32(&w)[4] = run.words;
    // Being volatile keeps the load ahead of later stores, which may be to the same place.
    if constexpr (sizeof(T) == 16) {
        asm volatile("ld.global.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "l"(address));
        return run;
    } else if constexpr (sizeof(T) == 8) {
        asm volatile("ld.global.L2::256B.v2.u32 {%0, %1}, [%2];"
                     : "=r"(w[0]), "=r"(w[1])
                     : "l"(address));
        return bit_cast<T>(Run<8>{w[0], w[1]});
    } else if constexpr (sizeof(T) == 4) {
        asm volatile("ld.global.L2::256B.u32 %0, [%1];" : "=r"(w[0]) : "l"(address));
        return bit_cast<T>(w[0]);
    } else if constexpr (sizeof(T) == 2) {
        asm volatile("ld.global.L2::256B.u16 %0, [%1];" : "=r"(w[0]) : "l"(address));
        __builtin_assume(w[0] <= 0xffff);
        return bit_cast<T>(u16(w[0]));
    } else {
        asm volatile("ld.global.L2::256B.u8 %0, [%1];" : "=r"(w[0]) : "l"(address));
        __builtin_assume(w[0] <= 0xff);
        return bit_cast<T>(u8(w[0]));
    }
#else
    return *place;
#endif
}
