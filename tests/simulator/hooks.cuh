// What a simulated kernel sees of the simulator. Both sides compile this text.
struct SimulatorHooks {
    struct Place {
        unsigned x;
    };
    static constexpr int page_bits = 12;
    static constexpr int shared_bytes_a_lane = 32;
    // A thread's work that runs beside it.
    enum Queue { copies, products };

    Place thread, block;
    unsigned long arena, arena_bytes;
    const unsigned long* ends;  // for each page of the arena, where its allocation ends
    unsigned long asked_shared_bytes;

    void (*violation)(const char* what);
    void (*yield)();
    bool (*barrier)(int line, bool vote);
    // Gives what each thread of the warp gave, until the warp meets again.
    const void* (*share)(const void* own, unsigned long bytes);
    // Work is done only when its batch is awaited, on a copy of those bytes.
    void (*defer)(Queue queue, void (*work)(const void*), const void* state, unsigned long bytes);
    void (*close)(Queue queue);
    void (*await)(Queue queue, unsigned pending);
    unsigned (*shared_address)(const void* place);
    const void* (*shared_place)(unsigned address);
    void* (*shared)(const void* name, unsigned long bytes);
    void* (*in_block)(void* place, unsigned rank);
    void (*cluster_arrive)();
    void (*cluster_wait)();
};
