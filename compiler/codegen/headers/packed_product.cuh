// A step of a product on the CPU, from factors that lie as PackedLayout in
// compiler/program/matrix.hpp says. A tile of the sums stays in vector registers.
#include "base.cuh"

#if defined(__AVX512F__)
constexpr int register_bytes = 64;
#elif defined(__AVX__)
constexpr int register_bytes = 32;
#else
constexpr int register_bytes = 16;
#endif

// Three quarters of the machine's.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int registers_for_sums = 24;
#else
constexpr int registers_for_sums = 12;
#endif

// Vectors have no `fma` to call, so here alone the compiler may fuse.
#ifdef __clang__
#pragma float_control(push)
#pragma clang fp contract(fast)
#else
#pragma GCC push_options
#pragma GCC optimize("fp-contract=fast")
#endif

template <typename T, int Columns, int Pitch, int RowStep, int TermStep, int Run,
          bool SquaresDifferences>
struct PackedProduct {
    static constexpr int lanes = register_bytes / sizeof(T);
    static constexpr int most_vectors = registers_for_sums / 6;
    static constexpr int vectors = Columns / lanes < most_vectors ? Columns / lanes : most_vectors;
    static constexpr int tile_rows = vectors < most_vectors ? 12 : 6;
    static constexpr int tile_columns = vectors * lanes;

    typedef T Vector __attribute__((vector_size(register_bytes), aligned(sizeof(T))));
    using Sums = Vector[tile_rows][vectors];

    static GK_INLINE void add_run(Sums& step, const T* left, const T* right, i64 terms) {
        Sums run = {};
#pragma GCC unroll 2
        for (i64 k = 0; k < terms; ++k) {
            const auto* const line = reinterpret_cast<const Vector*>(right + k * Pitch);
#pragma GCC unroll 24
            for (int i = 0; i < tile_rows * vectors; ++i) {
                const T own = left[i / vectors * RowStep + k * TermStep];
                const Vector gap = line[i % vectors] - own;
                run[i / vectors][i % vectors] +=
                    SquaresDifferences ? gap * gap : own * line[i % vectors];
            }
        }
#pragma GCC unroll 24
        for (int i = 0; i < tile_rows * vectors; ++i)
            step[i / vectors][i % vectors] += run[i / vectors][i % vectors];
    }

    static __attribute__((noinline)) void add_tile(f64* totals, const T* left, const T* right,
                                                   i64 terms, bool is_first) {
        Sums step = {};
        for (i64 k = 0; k < terms; k += Run)
            add_run(step, left + k * TermStep, right + k * Pitch,
                    terms - k < Run ? terms - k : Run);
        for (int row = 0; row < tile_rows; ++row, totals += Pitch) {
            const T* const sums = reinterpret_cast<const T*>(step[row]);
            if (is_first) {
#pragma omp simd
                for (int i = 0; i < tile_columns; ++i) totals[i] = sums[i];
            } else {
#pragma omp simd
                for (int i = 0; i < tile_columns; ++i) totals[i] += sums[i];
            }
        }
    }

    static void add(f64* totals, T* left, T* right, i64 rows, i64 columns, i64 terms,
                    bool is_first) {
        // What a ragged tile found there could be subnormal, and slow.
        for (i64 row = rows; row % tile_rows != 0; ++row) {
            for (i64 k = 0; k < terms; ++k) left[row * RowStep + k * TermStep] = 0;
        }
        for (i64 k = 0; k < terms; ++k) {
            for (i64 i = columns; i % tile_columns != 0; ++i) right[k * Pitch + i] = 0;
        }
        for (i64 column = 0; column < columns; column += tile_columns) {
            for (i64 row = 0; row < rows; row += tile_rows)
                add_tile(totals + row * Pitch + column, left + row * RowStep, right + column, terms,
                         is_first);
        }
    }
};

#ifdef __clang__
#pragma float_control(pop)
#else
#pragma GCC pop_options
#endif
