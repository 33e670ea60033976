// Sorts long rows on all cores, with two steps for each digit, from the lowest. A task takes each
// of a row's `parts`, of `span` elements. `totals` has each digit of each task.
#include "cpu_codes.cuh"

template <typename Order, int DigitBits, typename Read>
GK_INLINE void count_digits(Read read, i64 task, i64 length, i64 parts, i64 span, int pass,
                            u64* totals) {
    constexpr int digits = 1 << DigitBits;
    // Neighbours count apart, so that equal digits do not wait for each other.
    constexpr int copies = 4;
    u64 counts[copies][digits] = {};
    const i64 first = task % parts * span;
    each_strip<Order>(read, task / parts, first, lesser(first + span, length),
                      [&](i64, int size, auto*, auto* codes) {
                          for (int i = 0; i < size; ++i)
                              ++counts[u32(i) % copies][Order::template digit<DigitBits>(
                                  codes[i], pass * DigitBits)];
                      });
    for (int digit = 0; digit < digits; ++digit) {
        for (int copy = 1; copy < copies; ++copy) counts[0][digit] += counts[copy][digit];
        totals[task * digits + digit] = counts[0][digit];
    }
}

// The processor does not follow as many streams as there are digits, so each asks for its next
// line.
template <typename T, typename Value>
GK_INLINE void append(T* place, Value value) {
    *place = value;
    __builtin_prefetch(reinterpret_cast<const u8*>(place) + 64, 1);
}

// Without `from`, the positions are those in the row.
template <typename Order, int DigitBits, typename Read, typename From, typename Keys,
          typename Positions>
GK_INLINE void move_by_digit(Read read, i64 task, i64 length, i64 parts, i64 span, i64 count,
                             int pass, const u64* totals, From from, Keys keys,
                             Positions positions) {
    constexpr int digits = 1 << DigitBits;
    const i64 row = task / parts;
    i64 next[digits] = {};
    i64 whole[digits] = {};
    for (i64 other = row * parts; other < (row + 1) * parts; ++other) {
#pragma omp simd
        for (int digit = 0; digit < digits; ++digit) {
            whole[digit] += totals[other * digits + digit];
            next[digit] += other < task ? totals[other * digits + digit] : 0;
        }
    }
    for (i64 digit = 0, before = 0; digit < digits; before += whole[digit++]) next[digit] += before;

    const auto move = [&](i64 first, int size, auto* elements, auto* codes) {
        for (int i = 0; i < size; ++i) {
            const i64 rank = next[Order::template digit<DigitBits>(codes[i], pass * DigitBits)]++;
            if (rank >= count) continue;
            if constexpr (is_given<Keys>) append(keys + row * count + rank, elements[i]);
            if constexpr (is_given<From>) {
                append(positions + row * count + rank, from[row * length + first + i]);
            } else if constexpr (is_given<Positions>) {
                append(positions + row * count + rank, first + i);
            }
        }
    };
    const i64 first = task % parts * span;
    each_strip<Order>(read, row, first, lesser(first + span, length), move);
}
