#include "team.cuh"

template <int Width, typename State>
GK_INLINE State from_earlier_lane(State state, int distance) {
    return move_words(
        state, [=](u32 word, int) { return __shfl_up_sync(whole_warp, word, distance, Width); });
}

// A team's tile is made of stretches: a warp's along a row, and a thread's across rows. In a
// warp's, the lanes take turns, once for each of their pieces.
template <typename State>
struct TileScan {
    State before;  // this thread's stretch, within the tile
    State total;
};

// Replaces each piece by all that precedes it within its stretch. `totals` is shared, with one for
// each stretch of each row.
template <typename Team, bool CountsFlags = false, typename State, int Pieces, typename Combine>
GK_INLINE TileScan<State> scan_tile(State (&pieces)[Pieces], State identity, Combine combine,
                                    State* totals = nullptr) {
    constexpr int width = Team::stride > 1 ? 1 : Team::size < warp_size ? Team::size : warp_size;
    constexpr int stretches = Team::size / width;
    const int lane = Team::member() % width;
    State stretch = identity;
#pragma unroll
    for (State& piece : pieces) {
        State through = piece;
        State before = identity;
        if constexpr (CountsFlags) {
            const u32 flags = __ballot_sync(whole_warp, piece.part0 != 0);
            before.part0 = __popc(flags & ((1u << lane) - 1));
            through.part0 = __popc(flags);
        } else if constexpr (width > 1) {
#pragma unroll
            for (int distance = 1; distance < width; distance *= 2) {
                const State earlier = from_earlier_lane<width>(through, distance);
                if (lane >= distance) through = combine(earlier, through);
            }
            const State earlier = from_earlier_lane<width>(through, 1);
            if (lane > 0) before = earlier;
            through = from_lane<width>(through, width - 1);
        }
        piece = combine(stretch, before);
        stretch = combine(stretch, through);
    }
    if constexpr (stretches == 1) return {identity, stretch};

    totals += Team::row();
    const int own = Team::member() / width;
    __syncthreads();  // the last tile's totals have been read
    if (lane == 0) totals[own * Team::rows] = stretch;
    __syncthreads();
    TileScan<State> tile{identity, identity};
#pragma unroll 8
    for (int other = 0; other < stretches; ++other) {
        if (other == own) tile.before = tile.total;
        tile.total = combine(tile.total, totals[other * Team::rows]);
    }
    return tile;
}
