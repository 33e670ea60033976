// The first few of each row's order, in one pass. A warp holds the best so far, and most elements
// need only be compared with the last of them.
#include "bitonic.cuh"

template <typename Pairs, int Points>
class Best {
public:
    using Entry = typename Pairs::Entry;
    static constexpr int capacity = Points * warp_size;

    Entry entries[Points];

    // `waiting` is shared, with room for the capacity and one more offer.
    GK_INLINE Best(int count, Entry* waiting) : count_(count), waiting_(waiting) {
#pragma unroll
        for (int i = 0; i < Points; ++i) entries[i] = Pairs::last();
    }

    // Before the first offer. The least of each lane bound the best, if those are no more than the
    // lanes.
    template <int Loads>
    GK_INLINE void estimate(const Entry (&offered)[Loads]) {
        Entry least[Points] = {offered[0]};
#pragma unroll
        for (int i = 1; i < Loads; ++i) least[0] = lesser(least[0], offered[i]);
        Warp::sort(least);
        tighten(least);
    }

    template <int Loads>
    GK_INLINE void offer(const Entry (&offered)[Loads], bool is_last) {
        bool has_any = false;
#pragma unroll
        for (int i = 0; i < Loads; ++i) has_any |= !(limit_ < offered[i]);
        if (__ballot_sync(whole_warp, has_any) != 0) {
#pragma unroll
            for (int i = 0; i < Loads; ++i) {
                const bool passes = !(limit_ < offered[i]);
                const u32 lanes = __ballot_sync(whole_warp, passes);
                if (passes) waiting_[backlog_ + __popc(lanes & lanes_before())] = offered[i];
                backlog_ += __popc(lanes);
            }
        }
        while (backlog_ >= (is_last ? 1 : capacity)) take_in();
    }

private:
    using Warp = Bitonic<warp_size, warp_size>;

    GK_INLINE void tighten(const Entry (&sorted)[Points]) {
        Entry own = sorted[0];
#pragma unroll
        for (int i = 1; i < Points; ++i) own = i <= (count_ - 1) % Points ? sorted[i] : own;
        limit_ = lesser(limit_, from_lane<warp_size>(own, (count_ - 1) / Points));
    }

    GK_INLINE void take_in() {
        const int first = backlog_ - lesser(backlog_, capacity);
        Entry others[Points];
        __syncwarp();
#pragma unroll
        for (int i = 0; i < Points; ++i) {
            const int place = first + i * warp_size + threadIdx.x % warp_size;
            others[i] = place < backlog_ ? waiting_[place] : Pairs::last();
        }
        __syncwarp();
        backlog_ = first;
        Warp::sort(others);
        // The lesser of one list and the other reversed are the better half, and are bitonic.
#pragma unroll
        for (int i = 0; i < Points; ++i)
            entries[i] = lesser(entries[i], from_partner(others[Points - 1 - i], warp_size - 1));
        Warp::merge(entries, warp_size);
        tighten(entries);
    }

    int count_;
    Entry* waiting_;
    int backlog_ = 0;
    Entry limit_ = Pairs::last();  // no later entry is among the best
};

// A warp takes each of a row's `parts`, of `span` elements. With several, it leaves its entries in
// `to`, which a further step takes as `from`. `room` is shared.
template <typename Order, int Threads, int Points, int Loads, bool IsWide, typename Read,
          typename From, typename To, typename Keys, typename Positions>
GK_INLINE void keep_best(Read read, i64 block, i64 rows, i64 length, i64 parts, i64 span, int count,
                         From from, To to, Keys keys, Positions positions, u64* room) {
    using Pairs = Entries<IsWide>;
    using Entry = typename Pairs::Entry;
    const int warp = threadIdx.x / warp_size;
    const int lane = threadIdx.x % warp_size;
    const i64 job = block * (Threads / warp_size) + warp;
    const i64 row = is_given<To> ? job / parts : job;
    if (row >= rows) return;
    const i64 first = is_given<To> ? job % parts * span : 0;
    const i64 end = lesser(first + span, length);

    Best<Pairs, Points> best(count,
                             reinterpret_cast<Entry*>(room) + warp * (Points + Loads) * warp_size);
    for (i64 start = first; start < end; start += Loads * warp_size) {
        const int size = int(lesser<i64>(end - start, Loads * warp_size));
        Entry offered[Loads];
#pragma unroll
        for (int i = 0; i < Loads; ++i) {
            const i64 place = start + lesser(i * warp_size + lane, size - 1);
            if constexpr (is_given<From>) {
                offered[i] = reinterpret_cast<const Entry*>(from)[row * length + place];
            } else {
                offered[i] = Pairs::make(Order::encode(read(row, place)), place);
            }
        }
        const bool is_last = start + size == end;
        if (is_last) {
#pragma unroll
            for (int i = 0; i < Loads; ++i)
                offered[i] = i * warp_size + lane < size ? offered[i] : Pairs::last();
        }
        if constexpr (Points == 1) {
            if (start == first) best.estimate(offered);
        }
        best.offer(offered, is_last);
    }

#pragma unroll
    for (int i = 0; i < Points; ++i) {
        if (lane * Points + i >= count) break;
        const i64 at = job * count + lane * Points + i;
        const Entry entry = best.entries[i];
        if constexpr (is_given<To>) reinterpret_cast<Entry*>(to)[at] = entry;
        if constexpr (is_given<Positions>) positions[at] = Pairs::position(entry);
        if constexpr (is_given<Keys>)
            keys[at] = Order::recover(Pairs::code(entry), read, row, Pairs::position(entry));
    }
}
