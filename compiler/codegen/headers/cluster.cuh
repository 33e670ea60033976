#include "team.cuh"

// Combines the states of a cluster's blocks, in each of which all threads hold the same one. Before
// the first use, every thread must have called cluster_arrive: a block's memory exists once it
// runs.
template <int Blocks, int Tag, typename State, typename Combine>
GK_INLINE State reduce_cluster(State state, Combine combine, bool is_first) {
    State* const states = shared_array<State, Blocks, Tag>();
    if (is_first) cluster_wait();
    if (threadIdx.x < Blocks) {
        u32* const own = reinterpret_cast<u32*>(states + blockIdx.x % Blocks);
        move_words(state, [=](u32 word, int i) {
            store_in_block(own + i, threadIdx.x, word);
            return word;
        });
    }
    cluster_arrive();
    cluster_wait();
    return reduce_lanes<Blocks>(states[threadIdx.x % Blocks], combine);
}
