#include "team.cuh"

// Opens a mailbox for each reduction. Every thread calls it first: a block's memory exists only
// once the block runs.
template <int Reductions>
GK_INLINE void join_cluster(u64* boxes) {
    if (threadIdx.x < Reductions) open_mailbox(boxes + threadIdx.x);
    cluster_arrive();
}

// Combines the states of a cluster's blocks. In each of them, threads that are a multiple of `Rows`
// apart hold the same one. `states` is shared, with `Rows` for each block.
template <int Blocks, int Rows, int Box, typename State, typename Combine>
GK_INLINE State reduce_cluster(State state, Combine combine, u64* boxes, State* states) {
    if (Box == 0) cluster_wait();
    if (threadIdx.x < Blocks * Rows) {
        u32* const own =
            reinterpret_cast<u32*>(states + blockIdx.x % Blocks * Rows + threadIdx.x % Rows);
        move_words(state, [=](u32 word, int i) {
            send_word(own + i, boxes + Box, threadIdx.x / Rows, word);
            return word;
        });
    }
    await_bytes(boxes + Box, Blocks * Rows * sizeof(State));
    return reduce_shared<Blocks, Rows>(states, combine);
}
