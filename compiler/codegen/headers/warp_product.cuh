// A product of tiles by each warp's own matrix instructions, from sm_80 on.
#include "tile.cuh"

#ifdef __CUDA_ARCH__

// Four squares of 8 x 8 halves. Each thread names one line, and gets a pair from each square.
template <bool Transposed>
GK_INLINE void load_squares(u32 (&pairs)[4], const void* line) {
#define GK_LOAD(variant)                                                                    \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" variant ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])           \
                 : "r"(shared_address(line)))
    if constexpr (Transposed) {
        GK_LOAD(".trans");
    } else {
        GK_LOAD("");
    }
}

// 16 rows by 8 columns, of 16 terms.
#define GK_HALVES(Half)                                                               \
    GK_INLINE void warp_product(Half, f32* sums, const u32* left, const u32* right) { \
        asm("mma.sync.aligned.m16n8k16.row.col.f32." #Half "." #Half                  \
            ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"              \
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])              \
            : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]),  \
              "r"(right[1]));                                                         \
    }
GK_HALVES(f16)
GK_HALVES(bf16)

// The same of 4 terms.
GK_INLINE void warp_product(f64* sums, const f64* left, f64 right) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(left[0]), "d"(left[1]), "d"(right));
#else
    for (int half = 0; half < 2; ++half) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
            : "d"(left[half]), "d"(right));
    }
#endif
}

#endif

// Each eighth of a warp's threads names the square that starts at its own i and k.
template <typename Tile>
GK_INLINE void load_fragments(u32 (&pairs)[4], Tile tile, u32 i, u32 k) {
    const u32 line = threadIdx.x % 8;
    load_squares<Tile::runs_across>(
        pairs, Tile::runs_across ? tile.at(i, k + line) : tile.at(i + line, k));
}

template <int Threads, int Slabs, int Terms, typename Left, typename Right>
GK_INLINE void multiply_by_warps(f32* sums, Left left, Right right, u32 first) {
    using Half = typename Right::Element;
    const u32 low = threadIdx.x / 8 % 2 * 8;
    const u32 high = threadIdx.x / 16 % 2 * 8;
#pragma unroll
    for (u32 k = 0; k < Terms; k += 16) {
        u32 rows[Slabs][4];
#pragma unroll
        for (int slab = 0; slab < Slabs; ++slab) {
            if constexpr (Left::is_shared) {
                load_fragments(rows[slab], left, first_row<Threads>(slab) + low, first + k + high);
            } else {
                left.template round<Half>(slab, k, rows[slab]);
            }
        }
#pragma unroll
        for (u32 column = 0; column < Right::side; column += 16) {
            u32 columns[4];
            load_fragments(columns, right, column + high, first + k + low);
#pragma unroll
            for (int slab = 0; slab < Slabs; ++slab) {
                f32* const own = sums + (slab * Right::side + column) / 2;
                warp_product(Half{}, own, rows[slab], columns);
                warp_product(Half{}, own + 4, rows[slab], columns + 2);
            }
        }
    }
}

template <int Threads, int Slabs, int Terms, typename Left, typename Right>
GK_INLINE void multiply_by_warps(f64* sums, Left left, Right right, u32 first) {
    const u32 own = threadIdx.x % 32 / 4;
#pragma unroll
    for (u32 done = 0; done < Terms; done += 4) {
        const u32 k = first + done + threadIdx.x % 4;
        f64 rows[2 * Slabs];
#pragma unroll
        for (int row = 0; row < 2 * Slabs; ++row)
            rows[row] = *left.at(first_row<Threads>(row / 2) + row % 2 * 8 + own, k);
#pragma unroll
        for (u32 column = 0; column < Right::side; column += 8) {
            const f64 term = *right.at(column + own, k);
#pragma unroll
            for (int slab = 0; slab < Slabs; ++slab)
                warp_product(sums + (slab * Right::side + column) / 2, rows + 2 * slab, term);
        }
    }
}
