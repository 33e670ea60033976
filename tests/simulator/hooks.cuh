// What a simulated kernel sees of the simulator. Both sides compile this text.
struct SimulatorHooks {
    struct Place {
        unsigned x;
    };
    static constexpr int page_bits = 12;

    Place thread, block;
    unsigned long arena, arena_bytes;
    const unsigned long* ends;  // for each page of the arena, where its allocation ends
    unsigned long asked_shared_bytes;

    void (*violation)(const char* what);
    void (*yield)();
    bool (*barrier)(int line, bool vote);
    unsigned (*shuffle)(unsigned word, unsigned lane);
    void* (*shared)(const void* name, unsigned long bytes);
    void* (*in_block)(void* place, unsigned rank);
    void (*cluster_arrive)();
    void (*cluster_wait)();
};
