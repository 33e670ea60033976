// The operands of a product, as compiler/program/matrix.hpp lays them out.
#include "half_pairs.cuh"
#include "primitives.cuh"

template <typename T, int Side, int Depth, bool Across>
struct Tile {
    using Element = T;
    static constexpr bool is_shared = true;
    static constexpr bool runs_across = Across;
    static constexpr int side = Side;
    static constexpr u32 lines = Across ? Depth : Side;
    static constexpr u32 line_bytes = (Across ? Side : Depth) * sizeof(T);
    static constexpr u32 panel_bytes = line_bytes > 64 ? 128 : line_bytes;

    const T* elements;

    // In bytes, of term k of row or column i.
    static GK_INLINE u32 offset(u32 i, u32 k) {
        const u32 line = Across ? k : i;
        const u32 byte = (Across ? i : k) * sizeof(T);
        const u32 shift = line % 8 * (panel_bytes / 8) & panel_bytes - 16;
        // Threads differ within eight columns. Kept apart from that, the rest is mostly a constant.
        constexpr u32 own = Across ? 8 * sizeof(T) - 1 : 0;
        const u32 moved = ((byte ^ shift) & own) + (byte % panel_bytes & ~own ^ shift & ~own);
        return (byte / panel_bytes * lines + line) * panel_bytes + moved;
    }

    GK_INLINE const T* at(u32 i, u32 k) const {
        return reinterpret_cast<const T*>(reinterpret_cast<const u8*>(elements) + offset(i, k));
    }
};

// A left operand that lies in the threads' registers, as the sums of `Depth` columns do.
template <typename T, int Depth>
struct Fragments {
    static constexpr bool is_shared = false;
    static constexpr bool runs_across = false;

    const T* values;

    // The thread's two rows by four columns of the 16 from column k on.
    GK_INLINE const T* at(int slab, int k) const { return values + slab * Depth / 2 + k / 2; }

    template <typename Half>
    GK_INLINE void round(int slab, int k, u32 (&pairs)[4]) const {
#pragma unroll
        for (int i = 0; i < 4; ++i)
            pairs[i] = round_pair((Half*)nullptr, at(slab, k)[2 * i], at(slab, k)[2 * i + 1]);
    }
};

// The first of the 16 rows that this warp has in a slab.
template <int Threads>
GK_INLINE u32 first_row(int slab) {
    return slab * (Threads / 2) + threadIdx.x / 32 * 16;
}
