// A product of tiles by ordinary arithmetic.
#include "exchange.cuh"
#include "math.cuh"
#include "tile.cuh"

GK_INLINE f32 widen(f32 x) { return x; }
GK_INLINE f64 widen(f64 x) { return x; }

GK_INLINE void add_product(f32& sum, f32 a, f32 b) { sum = fmaf(a, b, sum); }
GK_INLINE void add_product(f64& sum, f64 a, f64 b) { sum = fma(a, b, sum); }

// `Count` terms from k on, of each of `Width` neighbouring rows or columns.
template <typename Sum, int Width, int Count, typename Tile>
GK_INLINE void load_terms(Sum (&terms)[Width][Count], Tile tile, u32 i, u32 k) {
    using T = typename Tile::Element;
    constexpr int lanes = Tile::runs_across ? Width : Count;
#pragma unroll
    for (int line = 0; line < Width * Count / lanes; ++line) {
        const auto run = *reinterpret_cast<const Run<lanes * sizeof(T)>*>(
            Tile::runs_across ? tile.at(i, k + line) : tile.at(i + line, k));
#pragma unroll
        for (int j = 0; j < lanes; ++j)
            (Tile::runs_across ? terms[j][line] : terms[line][j]) = widen(lane<T>(run, j));
    }
}

// Adds `Count` terms from k on to each sum.
template <int Threads, int Slabs, int Count, typename Sum, typename Left, typename Right>
GK_INLINE void add_terms(Sum* sums, Left left, Right right, u32 k) {
    const u32 member = threadIdx.x % 4;
    Sum rows[2 * Slabs][1][Count];
#pragma unroll
    for (int row = 0; row < 2 * Slabs; ++row) {
        if constexpr (Left::is_shared) {
            const u32 own = first_row<Threads>(row / 2) + row % 2 * 8 + threadIdx.x % 32 / 4;
            load_terms(rows[row], left, own, k);
        } else {
            const Sum* const held = left.at(row / 2, k / 8 * 8) + row % 2 * 2;
#pragma unroll
            for (int i = 0; i < Count; ++i)
                rows[row][0][i] = exchange(held[i % 2], member ^ (k + i) % 8 / 2);
        }
    }
#pragma unroll
    for (int eight = 0; eight < Right::side / 8; ++eight) {
        Sum columns[2][Count];
        load_terms(columns, right, 8 * eight + 2 * member, k);
#pragma unroll
        for (int i = 0; i < Count; ++i) {
#pragma unroll
            for (int own = 0; own < 4 * Slabs; ++own)
                add_product(sums[own / 4 * Right::side / 2 + 4 * eight + own % 4],
                            rows[own / 2][0][i], columns[own % 2][i]);
        }
    }
}

template <int Threads, int Slabs, int Terms, typename Sum, typename Left, typename Right>
GK_INLINE void multiply_by_threads(Sum* sums, Left left, Right right, u32 first) {
    constexpr int count = 16 / sizeof(Sum);
    // Over eight terms the runs' places repeat. Registers can only be chosen by constants.
    constexpr int unrolled = Left::is_shared ? 8 : Terms;
#pragma unroll 1
    for (u32 done = 0; done < Terms; done += unrolled) {
#pragma unroll
        for (u32 k = 0; k < unrolled; k += count)
            add_terms<Threads, Slabs, count>(sums, left, right,
                                             Left::is_shared ? (first + done) / 8 * 8 + k : k);
    }
}
