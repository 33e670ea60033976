// A scan of long rows in one pass. Each block publishes its tile's total, and then the total of the
// row so far. Those fold strictly from the left, so whichever one a block finds, it gets the same
// bits.
#include "scan.cuh"

// Blocks take their tiles in the order in which they start, so none waits for one that cannot run.
GK_INLINE u32 take_ticket(u32* counter, u32 blocks, u32* ticket) {
    if (threadIdx.x == 0) *ticket = atomicInc(counter, blocks - 1);
    __syncthreads();
    return *ticket;
}

enum Progress : u32 { nothing_yet, tile_total, row_total };

// Each word carries the progress beside it, so a state needs no fence: it is whole when they agree.
template <typename State>
GK_INLINE void publish(u64* status, State state, Progress progress) {
    move_words(state, [=](u32 word, int i) {
        store_coherent(status + i, u64(progress) << 32 | word);
        return word;
    });
}

template <typename State>
GK_INLINE u32 await(const u64* status, State& state) {
    while (true) {
        u32 some = 0;
        u32 all = ~0u;
        state = move_words(state, [&](u32, int i) {
            const u64 word = load_coherent(status + i);
            some |= u32(word >> 32);
            all &= u32(word >> 32);
            return u32(word);
        });
        if (some == all && all != nothing_yet) return all;
    }
}

// The total of the earlier tiles of this one's span, for the team's leader.
template <typename Team, typename State, typename Combine>
GK_INLINE State gather_span(const u64* status, int pitch, int place, State identity,
                            Combine combine, State* seen) {
    seen += Team::row();
    for (int i = Team::member(); i < place; i += Team::size) {
        State state = identity;
        await(status - i64(place - i) * pitch, state);
        seen[i * Team::rows] = state;
    }
    __syncthreads();
    State total = identity;
    if (Team::member() != 0) return total;
#pragma unroll 4
    for (int i = 0; i < place; ++i) total = combine(total, seen[i * Team::rows]);
    return total;
}

// All that precedes this tile in its row. `scratch` starts as zeros. The last of each `Span` tiles
// publishes for them all, so that a look at `Window` spans reaches far back in few loads. The last
// three arrays are shared, with `Window` + 1, `Window` and `Span` elements for each row.
template <typename Team, int Span, int Window, typename State, typename Combine>
GK_INLINE State look_back(State total, State identity, Combine combine, u8* scratch, i64 group,
                          int tile, int tiles, State* seen, bool* is_whole,
                          State* in_span = nullptr) {
    constexpr int words = Words<State>::count;
    constexpr int pitch = Team::rows * words < 4 ? 4 : Team::rows * words;
    u64* const status =
        reinterpret_cast<u64*>(scratch) + (group * tiles + tile) * pitch + Team::row() * words;
    const bool leads = Team::member() == 0;
    const int span = tile / Span;
    const int place = tile % Span;
    const bool ends_span = leads && place == Span - 1;
    State within = identity;
    if constexpr (Span > 1) {
        if (leads && !ends_span) publish(status, total, tile_total);
        within = gather_span<Team>(status, pitch, place, identity, combine, in_span);
        total = combine(within, total);
    }
    if (ends_span) publish(status, total, span == 0 ? row_total : tile_total);

    seen += Team::row();
    is_whole += Team::row();
    for (bool found = !leads;;) {
        for (int i = Team::member(); i < Window; i += Team::size) {
            State state = identity;
            const int back = Window - i;
            is_whole[i * Team::rows] =
                back > span ||
                await(status - i64((back - 1) * Span + place + 1) * pitch, state) == row_total;
            seen[i * Team::rows] = state;
        }
        __syncthreads();
        if (!found) {
            State before = identity;
#pragma unroll 16
            for (int i = 0; i < Window; ++i) {
                before = is_whole[i * Team::rows] ? seen[i * Team::rows]
                                                  : combine(before, seen[i * Team::rows]);
                found |= is_whole[i * Team::rows];
            }
            if (found && ends_span && span > 0) publish(status, combine(before, total), row_total);
            seen[Window * Team::rows] = combine(before, within);
        }
        if (!__syncthreads_or(!found)) return seen[Window * Team::rows];
    }
}
