#include "team.cuh"

#ifdef __CUDA_ARCH__
// As atomicInc between two fences, which would take twice as long.
GK_INLINE u32 arrive(u32* counter, u32 last) {
    u32 earlier;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(counter), "r"(last)
                 : "memory");
    return earlier;
}
#endif

// `parts` blocks share each row. The last of them to finish gets true, and the rows' whole states,
// combined in an order that does not depend on which it was. The counter ends at 0 again.
template <typename Team, typename State, typename Combine>
GK_INLINE bool reduce_parts(State& state, State identity, Combine combine, u32* counter,
                            u8* scratch, i64 group, int part, int parts, State* states = nullptr) {
    State* const partials =
        reinterpret_cast<State*>(scratch) + group * parts * Team::rows + Team::row();
    if (Team::member() == 0) partials[part * Team::rows] = state;
    __syncthreads();
    // After a barrier, one thread's arrival orders the whole block's accesses.
    if (!__syncthreads_or(threadIdx.x == 0 && arrive(counter + group, parts - 1) == u32(parts - 1)))
        return false;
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
