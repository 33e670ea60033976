#include "team.cuh"

// Returns a mailbox for each reduction. Every thread calls it first: a block's memory exists only
// once the block runs.
template <int Reductions>
GK_INLINE u64* join_cluster() {
    u64* const boxes = shared_array<u64, Reductions, -100>();
    if (threadIdx.x < Reductions) open_mailbox(boxes + threadIdx.x);
    cluster_arrive();
    return boxes;
}

// Combines the states of a cluster's blocks, in each of which all threads hold the same one.
template <int Blocks, int Stage, typename State, typename Combine>
GK_INLINE State reduce_cluster(State state, Combine combine, u64* boxes) {
    State* const states = shared_array<State, Blocks, -1 - Stage>();
    if (Stage == 0) cluster_wait();
    if (threadIdx.x < Blocks) {
        u32* const own = reinterpret_cast<u32*>(states + blockIdx.x % Blocks);
        move_words(state, [=](u32 word, int i) {
            send_word(own + i, boxes + Stage, threadIdx.x, word);
            return word;
        });
    }
    await_bytes(boxes + Stage, Blocks * sizeof(State));
    return reduce_lanes<Blocks>(states[threadIdx.x % Blocks], combine);
}
