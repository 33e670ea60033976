// The first few of each row's order, in one pass. A heap holds the best so far, and most elements
// need only be compared with the last of them.
#include "cpu_codes.cuh"

// Puts the entry in place of the greatest, which is the first.
template <typename Entry>
GK_INLINE void replace_greatest(Entry* heap, int size, Entry entry) {
    int place = 0;
    for (int child = 1; child < size; child = 2 * place + 1) {
        child += child + 1 < size && heap[child] < heap[child + 1];
        if (!(entry < heap[child])) break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = entry;
}

// A job is one of a row's `parts`, of `span` elements, and a task takes `share` jobs. With several
// parts, each leaves its entries in `to`, which a further step takes as `from`.
template <typename Order, int Capacity, bool IsWide, typename Read, typename From, typename To,
          typename Keys, typename Positions>
GK_INLINE void keep_best(Read read, i64 task, i64 rows, i64 length, i64 parts, i64 span, int count,
                         i64 share, From from, To to, Keys keys, Positions positions) {
    using Pairs = Entries<IsWide>;
    using Entry = typename Pairs::Entry;
    using Code = typename Order::Code;
    Entry heap[Capacity];
    const auto offer = [&](Entry entry) {
        if (entry < heap[0]) replace_greatest(heap, count, entry);
    };
    const auto offer_strip = [&](i64 first, int size, auto*, const Code* codes) {
        constexpr int run = 32;
        for (int start = 0; start < size; start += run) {
            const int end = lesser(start + run, size);
            Code least = ~Code(0);
#pragma omp simd reduction(min : least)
            for (int i = start; i < end; ++i) least = codes[i] < least ? codes[i] : least;
            if (!(Pairs::make(least, first + start) < heap[0])) continue;
            for (int i = start; i < end; ++i) offer(Pairs::make(codes[i], first + i));
        }
    };
    for (i64 job = task * share; job < lesser((task + 1) * share, rows * parts); ++job) {
        const i64 row = job / parts;
        const i64 first = job % parts * span;
        const i64 end = lesser(first + span, length);
        for (int i = 0; i < count; ++i) heap[i] = Pairs::last();
        if constexpr (is_given<From>) {
            for (i64 i = first; i < end; ++i)
                offer(reinterpret_cast<const Entry*>(from)[row * length + i]);
        } else {
            each_strip<Order>(read, row, first, end, offer_strip);
        }
        for (int rank = count - 1; rank >= 0; --rank) {
            const Entry entry = heap[0];
            replace_greatest(heap, rank, heap[rank]);
            const i64 at = job * count + rank;
            if constexpr (is_given<To>) reinterpret_cast<Entry*>(to)[at] = entry;
            if constexpr (is_given<Positions>) positions[at] = Pairs::position(entry);
            if constexpr (is_given<Keys>)
                keys[at] = Order::recover(Pairs::code(entry), read, row, Pairs::position(entry));
        }
    }
}
