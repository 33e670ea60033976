// A task sorts whole rows by itself: short ones by counting, and others by radix.
#include "cpu_codes.cuh"

// A row's elements, and their positions if those are wanted.
template <typename T, typename Positions>
struct Row {
    T* elements;
    Positions positions;

    GK_INLINE Row from(i64 first) const {
        if constexpr (is_given<Positions>) return {elements + first, positions + first};
        return {elements + first, positions};
    }

    GK_INLINE void put(i64 to, T element, i64 position) const {
        elements[to] = element;
        if constexpr (is_given<Positions>) positions[to] = position;
    }

    GK_INLINE i64 position(i64 at) const {
        if constexpr (is_given<Positions>) return positions[at];
        return 0;
    }
};

// Each element counts those that come before it, which needs no branch. The row is one strip.
template <typename Code, typename T, typename Row>
GK_INLINE void sort_by_counting(int size, const T* elements, const Code* codes, Row to) {
    constexpr int lanes = 64 / sizeof(Code);
    for (int first = 0; first < size; first += lanes) {
        Code own[lanes];
        Code ranks[lanes] = {};
        for (int i = 0; i < lanes; ++i) own[i] = codes[lesser(first + i, size - 1)];
        for (int other = 0; other < size; ++other) {
            const Code code = codes[other];
#pragma omp simd
            for (int i = 0; i < lanes; ++i)
                ranks[i] += (code < own[i]) | ((code == own[i]) & (other < first + i));
        }
        for (int i = 0; i < lesser(lanes, size - first); ++i)
            to.put(ranks[i], elements[first + i], first + i);
    }
}

// Returns the one of the two rooms that the row ends in. A digit that all share takes no pass.
template <typename Order, int DigitBits, typename Read, typename Row>
GK_INLINE Row sort_by_radix(Read read, i64 row, i64 length, Row from, Row to) {
    constexpr int passes = (Order::width + DigitBits - 1) / DigitBits;
    i64 counts[passes][1 << DigitBits] = {};
    each_strip<Order>(read, row, 0, length, [&](i64 first, int size, auto* elements, auto* codes) {
        for (int i = 0; i < size; ++i) {
            from.put(first + i, elements[i], first + i);
#pragma GCC unroll 8
            for (int pass = 0; pass < passes; ++pass)
                ++counts[pass][Order::template digit<DigitBits>(codes[i], pass * DigitBits)];
        }
    });
    for (int pass = 0; pass < passes; ++pass) {
        const auto next_for = [&](typename Order::Code code) -> i64& {
            return counts[pass][Order::template digit<DigitBits>(code, pass * DigitBits)];
        };
        if (next_for(Order::encode(from.elements[0])) == length) continue;
        i64 before = 0;
        for (i64& count : counts[pass]) {
            const i64 own = count;
            count = before;
            before += own;
        }
        each_strip<Order>([=](i64, i64 at) { return from.elements[at]; }, row, 0, length,
                          [&](i64 first, int size, auto* elements, auto* codes) {
                              for (int i = 0; i < size; ++i)
                                  to.put(next_for(codes[i])++, elements[i],
                                         from.position(first + i));
                          });
        const Row spare = from;
        from = to;
        to = spare;
    }
    return from;
}

// A task takes `share` rows, and gives the first `count` of each one's order, or those at `ranks`.
// It has two rows of `room`, and of `position_room` if that is given.
template <typename Order, int DigitBits, int LongestCounted, typename Read, typename Ranks,
          typename Keys, typename Positions, typename T, typename PositionRoom>
GK_INLINE void sort_rows(Read read, i64 task, i64 rows, i64 length, i64 count, i64 share,
                         Ranks ranks, Keys keys, Positions positions, T* room,
                         PositionRoom position_room) {
    static_assert(LongestCounted <= strip_width);
    const auto own = Row<T, PositionRoom>{room, position_room}.from(2 * task * length);
    for (i64 row = task * share; row < lesser((task + 1) * share, rows); ++row) {
        auto sorted = own;
        if (length <= LongestCounted) {
            each_strip<Order>(read, row, 0, length,
                              [&](i64, int size, auto* elements, auto* codes) {
                                  sort_by_counting(size, elements, codes, own);
                              });
        } else {
            sorted = sort_by_radix<Order, DigitBits>(read, row, length, own, own.from(length));
        }
#pragma omp simd
        for (i64 i = 0; i < count; ++i) {
            i64 rank = i;
            if constexpr (is_given<Ranks>) rank = ranks[row * count + i];
            if constexpr (is_given<Keys>) keys[row * count + i] = sorted.elements[rank];
            if constexpr (is_given<Positions>) positions[row * count + i] = sorted.position(rank);
        }
    }
}
