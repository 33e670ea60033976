#include "base.cuh"

// The x of the thread in this warp whose number differs in those bits.
template <typename T>
GK_INLINE T exchange(T x, int bits) {
    const auto of_other = [=](u32 word) { return __shfl_xor_sync(0xffffffff, word, bits, 32); };
    if constexpr (sizeof(T) == 8) {
        const u64 words = bit_cast<u64>(x);
        const u64 low = of_other(u32(words));
        return bit_cast<T>(low | u64(of_other(u32(words >> 32))) << 32);
    }
    if constexpr (sizeof(T) == 4) return bit_cast<T>(of_other(bit_cast<u32>(x)));
    if constexpr (sizeof(T) == 2) return bit_cast<T>(u16(of_other(bit_cast<u16>(x))));
    if constexpr (sizeof(T) == 1) return T(of_other(u32(x)));
}
