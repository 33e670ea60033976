#include "team.cuh"

// `parts` blocks share each row. The last of them to finish gets true, and the rows' whole states,
// combined in an order that does not depend on which it was. The counter ends at 0 again.
template <typename Team, typename State, typename Combine>
GK_INLINE bool reduce_parts(State& state, State identity, Combine combine, u32* counter,
                            u8* scratch, i64 group, int part, int parts, State* states = nullptr) {
    State* const partials =
        reinterpret_cast<State*>(scratch) + group * parts * Team::rows + Team::row();
    if (Team::member() == 0) partials[part * Team::rows] = state;
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 &&
                          atomicInc(counter + group, parts - 1) == u32(parts - 1)))
        return false;
    __threadfence();
    state = identity;
#pragma unroll 4
    for (int other = Team::member(); other < parts; other += Team::size) {
        const u32* const words = reinterpret_cast<const u32*>(partials + other * Team::rows);
        state = combine(state,
                        move_words(identity, [=](u32, int i) { return load_coherent(words + i); }));
    }
    state = Team::reduce(state, combine, states);
    return true;
}
