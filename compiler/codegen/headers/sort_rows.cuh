// A team of whole warps sorts each row, of at most `Team * Points` elements.
#include "bitonic.cuh"

// A gap after each 32 keeps the threads' own stretches in different banks.
GK_INLINE int spaced(int place) { return place + place / warp_size; }

// Codes alone lose the bits of zeros and of NaNs. A warp puts back those with one code, in the
// order in which they came.
template <typename Order, typename T, typename Code>
GK_INLINE void restore(Code code, const T* originals, int length, Code* sorted) {
    const int lane = threadIdx.x % warp_size;
    const auto code_at = [&](int place) {
        return Order::encode(originals[lesser(place, length - 1)]);
    };
    int rank = 0;
    for (int place = lane; place - lane < length; place += warp_size)
        rank += __popc(__ballot_sync(whole_warp, place < length && code_at(place) < code));
    for (int place = lane; place - lane < length; place += warp_size) {
        const bool has_code = place < length && code_at(place) == code;
        const u32 lanes = __ballot_sync(whole_warp, has_code);
        if (has_code)
            sorted[spaced(rank + __popc(lanes & lanes_before()))] = Order::bits(originals[place]);
        rank += __popc(lanes);
    }
}

// Gives the first `count` of each row's order, or those at `ranks`. `room` is shared, with the
// block's items spaced. So is `originals`, with its elements, where their very bits are wanted.
template <typename Order, int Threads, int Team, int Points, typename Read, typename Ranks,
          typename Keys, typename Positions, typename Word, typename Originals>
GK_INLINE void sort_rows(Read read, i64 block, i64 rows, int length, i64 count, Ranks ranks,
                         Keys keys, Positions positions, Word* room, Originals originals) {
    using Code = typename Order::Code;
    using Pairs = Entries<sizeof(Code) == 8>;
    const auto item_of = [](Code code, int place, bool is_in_row) {
        if constexpr (is_given<Positions>) {
            return is_in_row ? Pairs::make(code, place) : Pairs::last();
        } else {
            return is_in_row ? code : ~Code(0);
        }
    };
    using Item = decltype(item_of(0, 0, true));

    if (block * (Threads / Team) >= rows) return;
    const int team = threadIdx.x / Team;
    const int member = threadIdx.x % Team;
    const i64 row = block * (Threads / Team) + team;
    if constexpr (is_given<Originals>) originals += team * Team * Points;
    Item items[Points];
    bool loses_bits = false;
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        const int place = i * Team + member;
        const auto x = read(lesser(row, rows - 1), lesser(place, length - 1));
        if constexpr (is_given<Originals>) originals[place] = x;
        loses_bits |= (Order::bits(x) == Order::sign) | (Order::encode(x) == Order::nan);
        items[i] = item_of(Order::encode(x), place, place < length);
    }
    Bitonic<Team, Threads>::sort(items, reinterpret_cast<Item*>(room));

    Item* const sorted = reinterpret_cast<Item*>(room) + spaced(team * Team * Points);
#pragma unroll
    for (int i = 0; i < Points; ++i) {
        if constexpr (!is_given<Positions>) items[i] = Order::bits(Order::decode(items[i]));
        sorted[spaced(member * Points + i)] = items[i];
    }
    if constexpr (is_given<Originals> && !is_given<Positions>) {
        if (__syncthreads_or(loses_bits) && member < warp_size) {
            restore<Order>(Order::zero, originals, length, sorted);
            restore<Order>(Order::nan, originals, length, sorted);
        }
    }
    __syncthreads();

    if (row >= rows) return;
#pragma unroll 4
    for (i64 at = row * count + member; at < (row + 1) * count; at += Team) {
        int rank = int(at - row * count);
        if constexpr (is_given<Ranks>) rank = int(ranks[at]);
        const Item item = sorted[spaced(rank)];
        if constexpr (is_given<Positions>) {
            positions[at] = Pairs::position(item);
            if constexpr (is_given<Originals>) {
                keys[at] = originals[Pairs::position(item)];
            } else if constexpr (is_given<Keys>) {
                keys[at] = Order::decode(Pairs::code(item));
            }
        } else {
            keys[at] = Order::from_bits(item);
        }
    }
}
