// Reads a row in strips, so that the work on its elements is done in vectors.
#include "order.cuh"

constexpr int strip_width = 256;

// Gives `visit` the place of each strip's first element, the strip's size, its elements and their
// codes.
template <typename Order, typename Read, typename Visit>
GK_INLINE void each_strip(Read read, i64 row, i64 first, i64 end, Visit visit) {
    typename Order::Element elements[strip_width];
    typename Order::Code codes[strip_width];
    for (; first < end; first += strip_width) {
        const int size = int(lesser<i64>(end - first, strip_width));
#pragma omp simd
        for (int i = 0; i < size; ++i) elements[i] = read(row, first + i);
#pragma omp simd
        for (int i = 0; i < size; ++i) codes[i] = Order::encode(elements[i]);
        visit(first, size, elements, codes);
    }
}
