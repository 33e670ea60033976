// CUDA's built-ins and gk's primitives, for generated kernels that the host's compiler builds.
#define __CUDACC__
#define __global__
#define __cluster_dims__(...)
#define __launch_bounds__(...)
#define threadIdx (hooks->thread)
#define blockIdx (hooks->block)
#define UNCHECKED __attribute__((no_sanitize("kernel-address", "undefined")))
#define CALLBACK extern "C" __attribute__((visibility("hidden"))) UNCHECKED

static SimulatorHooks* hooks;

struct SimulatedEntry {
    void (*enter)(const void*, SimulatorHooks*);
    unsigned long parameter_bytes;
    unsigned cluster, most_threads;
    const char* name;
};

#define SPELLED(name) SPELLED_AS_IT_IS(name)
#define SPELLED_AS_IT_IS(name) #name

// The sanitizer options make the compiler call these at each access to memory.
CALLBACK void __asan_loadN_noabort(unsigned long address, unsigned long bytes) {
    const unsigned long offset = address - hooks->arena;
    if (offset < hooks->arena_bytes && offset + bytes > hooks->ends[offset >> hooks->page_bits])
        hooks->violation("an access outside every allocation");
}
CALLBACK void __asan_storeN_noabort(unsigned long address, unsigned long bytes) {
    __asan_loadN_noabort(address, bytes);
}
#define CHECKED_WIDTH(bytes)                                        \
    CALLBACK void __asan_load##bytes##_noabort(unsigned long at) {  \
        __asan_loadN_noabort(at, bytes);                            \
    }                                                               \
    CALLBACK void __asan_store##bytes##_noabort(unsigned long at) { \
        __asan_loadN_noabort(at, bytes);                            \
    }
// clang-format off
CHECKED_WIDTH(1) CHECKED_WIDTH(2) CHECKED_WIDTH(4) CHECKED_WIDTH(8) CHECKED_WIDTH(16)
CALLBACK void __asan_handle_no_return() {}
// clang-format on
CALLBACK void __ubsan_handle_type_mismatch_v1(void*, void*) {
    hooks->violation("a misaligned access");
}

inline void __syncthreads(int line = __builtin_LINE()) { hooks->barrier(line, false); }
inline bool __syncthreads_or(bool vote, int line = __builtin_LINE()) {
    return hooks->barrier(line, vote);
}
inline void __threadfence() { hooks->yield(); }

inline unsigned __shfl_sync(unsigned, unsigned word, int lane, int width) {
    const int from = threadIdx.x % 32 / width * width + lane % width;
    const auto* all = static_cast<const unsigned*>(hooks->share(&word, sizeof word));
    return all[from * SimulatorHooks::shared_bytes_a_lane / sizeof word];
}
inline unsigned __shfl_xor_sync(unsigned mask, unsigned word, int bits, int width) {
    return __shfl_sync(mask, word, threadIdx.x % width ^ bits, width);
}
inline unsigned __shfl_down_sync(unsigned mask, unsigned word, int distance, int width) {
    const int own = threadIdx.x % width;
    return __shfl_sync(mask, word, own + distance < width ? own + distance : own, width);
}
inline unsigned __shfl_up_sync(unsigned mask, unsigned word, int distance, int width) {
    const int own = threadIdx.x % width;
    return __shfl_sync(mask, word, own >= distance ? own - distance : own, width);
}

// A bit for each lane of the warp that gives the wanted word.
inline unsigned lanes_giving(unsigned word, unsigned wanted) {
    const auto* all = static_cast<const unsigned*>(hooks->share(&word, sizeof word));
    unsigned lanes = 0;
    for (int lane = 0; lane < 32; ++lane)
        lanes |= unsigned(all[lane * SimulatorHooks::shared_bytes_a_lane / sizeof word] == wanted)
                 << lane;
    return lanes;
}
inline unsigned __ballot_sync(unsigned, bool vote) { return lanes_giving(vote, true); }
inline void __syncwarp() { lanes_giving(0, 0); }
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __ffs(unsigned word) { return __builtin_ffs(word); }
template <typename T>
T __ldg(const T* place) {
    return *place;
}
template <int Bits>
unsigned lanes_alike(unsigned digit) {
    return lanes_giving(digit % (1u << Bits), digit % (1u << Bits));
}

template <typename T, typename Change>
T atomically(T* place, Change change) {
    hooks->yield();
    const T old = *place;
    *place = change(old);
    return old;
}
template <typename T>
T atomicAdd(T* place, T value) {
    return atomically(place, [=](T old) { return old + value; });
}
template <typename T>
T atomicMin(T* place, T value) {
    return atomically(place, [=](T old) { return old < value ? old : value; });
}
template <typename T>
T atomicMax(T* place, T value) {
    return atomically(place, [=](T old) { return old > value ? old : value; });
}
template <typename T>
T atomicCAS(T* place, decltype(T()) expected, decltype(T()) wanted) {
    return atomically(place, [=](T old) { return old == expected ? wanted : old; });
}
inline unsigned atomicInc(unsigned* place, unsigned last) {
    return atomically(place, [=](unsigned old) { return old >= last ? 0 : old + 1; });
}
inline unsigned arrive(unsigned* counter, unsigned last) { return atomicInc(counter, last); }

template <typename T, int Count, int Tag, int Alignment = 0>
static T* shared_array() {
    static char name;
    return static_cast<T*>(hooks->shared(&name, sizeof(T) * Count));
}
template <typename T, int Count, int Offset>
static T* shared_part() {
    if (Offset + sizeof(T) * Count > hooks->asked_shared_bytes)
        hooks->violation("more shared memory than the launch asked for");
    return shared_array<T, Count, Offset>();
}
template <typename T>
T load_coherent(const T* place) {
    hooks->yield();
    return *place;
}
template <typename T>
void store_coherent(T* place, T value) {
    hooks->yield();
    *place = value;
}
template <typename Work>
void defer(SimulatorHooks::Queue queue, Work work) {
    hooks->defer(
        queue, [](const void* own) { (*static_cast<const Work*>(own))(); }, &work, sizeof work);
}

// It spoils the place at once and fills it only when it is awaited, so any use in between shows.
template <typename T>
void start_copy(T* shared, const T* global) {
    T spoiled;
    __builtin_memset(&spoiled, 0xff, sizeof spoiled);
    *shared = spoiled;
    defer(SimulatorHooks::copies, [=] { *shared = *global; });
}

inline void finish_copies() {
    hooks->close(SimulatorHooks::copies);
    hooks->await(SimulatorHooks::copies, 0);
}

inline void prefetch(const unsigned char* first, unsigned bytes) {
    __asan_loadN_noabort(reinterpret_cast<unsigned long>(first), bytes);
    if ((reinterpret_cast<unsigned long>(first) | bytes) % 16 != 0)
        hooks->violation("a misaligned prefetch");
}

inline void cluster_arrive() { hooks->cluster_arrive(); }
inline void cluster_wait() { hooks->cluster_wait(); }
inline void open_mailbox(unsigned long long* box) { *box = 0; }

inline void send_word(unsigned* place, unsigned long long* box, unsigned rank, unsigned word) {
    *static_cast<unsigned*>(hooks->in_block(place, rank)) = word;
    *static_cast<unsigned long long*>(hooks->in_block(box, rank)) += sizeof word;
}

inline void await_bytes(unsigned long long* box, unsigned bytes) {
    while (*box != bytes) hooks->yield();
}

template <typename Parameter>
Parameter parameter_of(void (*)(Parameter));

template <auto Kernel, typename Parameter = decltype(parameter_of(Kernel))>
UNCHECKED void enter(const void* parameter, SimulatorHooks* given) {
    hooks = given;
    Kernel(*static_cast<const Parameter*>(parameter));
}
