// The `Size` threads of a block that share a row. They lie `Stride` apart, and a block of `Threads`
// holds several teams. States combine in a fixed order, and every member gets the same bits.
#include "primitives.cuh"

constexpr int warp_size = 32;
constexpr u32 whole_warp = 0xffffffff;

GK_INLINE u32 lanes_before() { return (1u << threadIdx.x % warp_size) - 1; }

template <typename State>
struct Words {
    static constexpr int count = sizeof(State) / 4;
    u32 at[count];
};

template <typename State, typename Move>
GK_INLINE State move_words(State state, Move move) {
    auto words = bit_cast<Words<State>>(state);
#pragma unroll
    for (int i = 0; i < words.count; ++i) words.at[i] = move(words.at[i], i);
    return bit_cast<State>(words);
}

template <int Width, typename State>
GK_INLINE State from_lane(State state, int lane) {
    return move_words(state,
                      [=](u32 word, int) { return __shfl_sync(whole_warp, word, lane, Width); });
}

// Of `Width` lanes that lie `Stride` apart.
template <int Width, int Stride = 1, typename State, typename Combine>
GK_INLINE State reduce_lanes(State state, Combine combine) {
#pragma unroll
    for (int distance = Width / 2; distance > 0; distance /= 2) {
        state = combine(state, move_words(state, [=](u32 word, int) {
                            return __shfl_down_sync(whole_warp, word, distance * Stride,
                                                    Width * Stride);
                        }));
    }
    return Width > 1 ? from_lane<Width * Stride>(state, threadIdx.x % Stride) : state;
}

// Each warp combines the `Count` states that each of `Rows` neighbouring threads has in shared
// memory.
template <int Count, int Rows, typename State, typename Combine>
GK_INLINE State reduce_shared(const State* states, Combine combine) {
    constexpr int width = Count < warp_size / Rows ? Count : warp_size / Rows;
    const State* const own = states + threadIdx.x % (width * Rows);
    State state = own[0];
#pragma unroll
    for (int i = width; i < Count; i += width) state = combine(state, own[i * Rows]);
    return reduce_lanes<width, Rows>(state, combine);
}

template <int Size, int Stride, int Threads>
struct Team {
    static constexpr int size = Size;
    static constexpr int stride = Stride;
    static constexpr int threads = Threads;
    static constexpr int rows = Threads / Size;

    // With only two members in a warp, shuffles of a large state cost more than the barriers that
    // they spare.
    template <typename State>
    static constexpr bool shuffles_across = (warp_size % Stride == 0) && (Threads > warp_size) &&
                                            (Stride <= warp_size / (sizeof(State) > 16 ? 4 : 2));

    static GK_INLINE int member() { return threadIdx.x / Stride % Size; }
    static GK_INLINE int row() { return Stride == 1 ? threadIdx.x / Size : threadIdx.x % Stride; }

    // `states` is shared: one for each warp along a row, and one for each thread across rows.
    template <typename State, typename Combine>
    static GK_INLINE State reduce(State state, Combine combine, State* states = nullptr) {
        if constexpr (Stride == 1 && Size <= warp_size) {
            return reduce_lanes<Size>(state, combine);
        } else if constexpr (Stride == 1) {
            constexpr int warps = Size / warp_size;
            state = reduce_lanes<warp_size>(state, combine);
            if (threadIdx.x % warp_size == 0) states[threadIdx.x / warp_size] = state;
            __syncthreads();
            return reduce_lanes<warps>(states[row() * warps + threadIdx.x % warps], combine);
        } else if constexpr (shuffles_across<State>) {
            state = reduce_lanes<warp_size / Stride, Stride>(state, combine);
            if (threadIdx.x % warp_size < Stride)
                states[threadIdx.x / warp_size * Stride + row()] = state;
            __syncthreads();
            return reduce_shared<Threads / warp_size, Stride>(states, combine);
        } else if constexpr (Size > 1) {
            states[threadIdx.x] = state;
            __syncthreads();
            for (int half = Size / 2; half > 0; half /= 2) {
                if (member() < half)
                    states[threadIdx.x] = state =
                        combine(state, states[threadIdx.x + half * Stride]);
                __syncthreads();
            }
            return states[row()];
        } else {
            return state;
        }
    }
};
