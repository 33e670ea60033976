// The first few of each row's order, in one pass. A warp holds the best so far, and most elements
// need only be compared with the last of them.
#include "bitonic.cuh"

template <typename Float>
GK_INLINE auto comparable(Float x) {
    if constexpr (sizeof(Float) < sizeof(f32)) {
        return widen(x);
    } else {
        return x;
    }
}

template <typename Pairs, int Points>
class Best {
public:
    using Entry = typename Pairs::Entry;
    static constexpr int capacity = Points * warp_size;

    Entry entries[Points];

    // `waiting` is shared, with room for the capacity and one more offer.
    GK_INLINE void start(int count, Entry* waiting) {
        count_ = count;
        waiting_ = waiting;
#pragma unroll
        for (int i = 0; i < Points; ++i) entries[i] = Pairs::last();
    }

    // Before the first offer. The least of each lane bound the best, if those are no more than the
    // lanes.
    template <int Loads>
    GK_INLINE void estimate(const Entry (&offered)[Loads]) {
        decltype(Pairs::code(offered[0])) least[] = {least_code(offered)};
        Warp::sort(least);
        limit_ = Pairs::make(from_lane<warp_size>(least[0], count_ - 1), -1);
    }

    template <int Loads>
    GK_INLINE void offer(const Entry (&offered)[Loads], bool is_last) {
        if (__ballot_sync(whole_warp, least_code(offered) <= Pairs::code(limit_)) != 0) {
#pragma unroll
            for (int i = 0; i < Loads; ++i) {
                const bool passes = !(limit_ < offered[i]);
                const u32 lanes = __ballot_sync(whole_warp, passes);
                if (passes) waiting_[backlog_ + __popc(lanes & lanes_before())] = offered[i];
                backlog_ += __popc(lanes);
            }
        }
        while (backlog_ >= (is_last ? 1 + most_inserted : capacity)) take_in();
        if constexpr (most_inserted > 0) {
            if (is_last) is_empty_ ? rank_all() : insert_all();
        }
    }

    // False only if none of the warp's floats is among the best. It needs no codes.
    template <typename Order, typename Float, int Loads>
    GK_INLINE bool may_take(const Float (&elements)[Loads]) const {
        const auto limit = comparable(Order::decode(Pairs::code(limit_)));
        bool passes = Pairs::code(limit_) >= Order::all;
#pragma unroll
        for (int i = 0; i < Loads; ++i) {
            const auto x = comparable(elements[i]);
            passes |= !(Order::turn != 0 ? x < limit : x > limit);
        }
        return __ballot_sync(whole_warp, passes) != 0;
    }

private:
    using Warp = Bitonic<warp_size, warp_size>;

    // So few are put in one by one sooner than sorted.
    static constexpr int most_inserted = Points == 1 ? 14 : 0;

    template <int Loads>
    static GK_INLINE auto least_code(const Entry (&offered)[Loads]) {
        auto least = Pairs::code(offered[0]);
#pragma unroll
        for (int i = 1; i < Loads; ++i) least = lesser(least, Pairs::code(offered[i]));
        return least;
    }

    // Each lane counts those that come before its own, in a third of the instructions. What only
    // fills a list up needs no place.
    GK_INLINE void rank_all() {
        const int lane = threadIdx.x % warp_size;
        __syncwarp();
        const Entry own = lane < backlog_ ? waiting_[lane] : Pairs::last();
        int rank = 0;
#pragma unroll 1
        for (int i = 0; i < backlog_; ++i) rank += waiting_[i] < own;
        const bool is_real = own < Pairs::last();
        const int reals = __popc(__ballot_sync(whole_warp, is_real));
        __syncwarp();
        if (is_real) waiting_[rank] = own;
        __syncwarp();
        if (lane < reals) entries[0] = waiting_[lane];
    }

    GK_INLINE void insert_all() {
        __syncwarp();
#pragma unroll 1
        for (int i = 0; i < backlog_; ++i) {
            const Entry entry = waiting_[i];
            const Entry before = move_words(entries[0], [](u32 word, int) {
                return __shfl_up_sync(whole_warp, word, 1, warp_size);
            });
            if (entry < entries[0])
                entries[0] = threadIdx.x % warp_size > 0 && entry < before ? before : entry;
        }
    }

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
        is_empty_ = false;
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
    bool is_empty_ = true;         // nothing has been taken in
    Entry limit_ = Pairs::last();  // no later entry is among the best
};

// Loads `size` keys of each of the block's rows, with neighbouring threads in neighbouring rows,
// and gives each warp those of its own. `turned` is shared.
template <int Warps, typename Key, int Loads, typename Read>
GK_INLINE void load_turned(Key (&keys)[Loads], Read read, int size, Key* turned) {
    constexpr int pitch = Loads * warp_size + warp_size / Warps;
    const int row = threadIdx.x % Warps;
    const int first = threadIdx.x / Warps;
#pragma unroll
    for (int i = 0; i < Loads; ++i) keys[i] = read(row, lesser(first + i * warp_size, size - 1));
    __syncthreads();  // the last round's have been read
#pragma unroll
    for (int i = 0; i < Loads; ++i) turned[row * pitch + first + i * warp_size] = keys[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Loads; ++i)
        keys[i] = turned[threadIdx.x / warp_size * pitch + threadIdx.x % warp_size + i * warp_size];
}

// A warp takes each of a row's `parts`, of `span` elements. With several, it leaves its entries in
// `to`, which a further step takes as `from`. With one, it may take several rows, which then share
// their loads. With `turned`, a block's warps take the same part of neighbouring rows. That and
// `room` are shared. A short row takes one round of loads.
template <typename Order, int Threads, int Rows, int Points, int Loads, bool IsWide, bool IsShort,
          typename Read, typename From, typename To, typename Keys, typename Positions,
          typename Turned>
GK_INLINE void keep_best(Read read, i64 block, i64 rows, i64 length, i64 parts, i64 span, int count,
                         From from, To to, Keys keys, Positions positions, u64* room,
                         Turned turned) {
    using Pairs = Entries<IsWide>;
    using Entry = typename Pairs::Entry;
    const int warp = threadIdx.x / warp_size;
    const int lane = threadIdx.x % warp_size;
    constexpr int warps = Threads / warp_size;
    i64 first_row = (block * warps + warp) * Rows;
    i64 part = 0;
    if constexpr (is_given<To> && is_given<Turned>) {
        const i64 blocks_a_part = (rows + warps - 1) / warps;
        part = block / blocks_a_part;
        first_row -= part * blocks_a_part * warps;
    } else if constexpr (is_given<To>) {
        part = first_row % parts;
        first_row /= parts;
    }
    if (first_row - (is_given<Turned> ? warp : 0) >= rows) return;
    const i64 first = part * span;
    const i64 end = lesser(first + span, length);
    const auto item_at = [&](int own, i64 place) {
        const i64 row = own == 0 ? first_row : lesser(first_row + own, rows - 1);
        if constexpr (is_given<From>) {
            return reinterpret_cast<const Entry*>(from)[row * length + place];
        } else {
            return read(row, place);
        }
    };

    Best<Pairs, Points> best[Rows];
#pragma unroll
    for (int own = 0; own < Rows; ++own)
        best[own].start(count, reinterpret_cast<Entry*>(room) +
                                   (warp * Rows + own) * (Points + Loads) * warp_size);
    for (i64 start = first; IsShort ? start == first : start < end; start += Loads * warp_size) {
        const int size = int(lesser<i64>(end - start, Loads * warp_size));
        const bool is_last = IsShort || start + size == end;
        decltype(item_at(0, 0)) items[Rows][Loads];
        const auto load = [&](bool is_whole) {
#pragma unroll
            for (int i = 0; i < Rows * Loads; ++i) {
                const int place = i / Rows * warp_size + lane;
                items[i % Rows][i / Rows] =
                    item_at(i % Rows, start + (is_whole ? place : lesser(place, size - 1)));
            }
        };
        if constexpr (is_given<Turned>) {
            const auto read_near = [&](int row, int place) {
                return read(lesser(first_row - warp + row, rows - 1), start + place);
            };
            load_turned<warps>(items[0], read_near, size, turned);
        } else {
            size == Loads* warp_size ? load(true) : load(false);
        }
#pragma unroll
        for (int own = 0; own < Rows; ++own) {
            if constexpr (!is_given<From> && Order::is_float && Order::width >= 16) {
                if (start != first && !is_last && !best[own].template may_take<Order>(items[own]))
                    continue;
            }
            Entry offered[Loads];
#pragma unroll
            for (int i = 0; i < Loads; ++i) {
                const int place = i * warp_size + lane;
                if constexpr (is_given<From>) {
                    offered[i] = items[own][i];
                } else {
                    offered[i] = Pairs::make(Order::encode(items[own][i]), start + place);
                }
            }
            if (size < Loads * warp_size) {
#pragma unroll
                for (int i = 0; i < Loads; ++i)
                    offered[i] = i * warp_size + lane < size ? offered[i] : Pairs::last();
            }
            if constexpr (Points == 1) {
                if (start == first) best[own].estimate(offered);
            }
            best[own].offer(offered, is_last);
        }
    }

#pragma unroll
    for (int i = 0; i < Rows * Points; ++i) {
        const int own = i / Points;
        const int rank = lane * Points + i % Points;
        if (rank >= count || first_row + own >= rows) continue;
        const i64 at = ((first_row + own) * (is_given<To> ? parts : 1) + part) * count + rank;
        const Entry entry = best[own].entries[i % Points];
        if constexpr (is_given<To>) reinterpret_cast<Entry*>(to)[at] = entry;
        if constexpr (is_given<Positions>) positions[at] = Pairs::position(entry);
        if constexpr (is_given<Keys>)
            keys[at] =
                Order::recover(Pairs::code(entry), read, first_row + own, Pairs::position(entry));
    }
}
