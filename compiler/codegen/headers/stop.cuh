// Lets long work notice that the host wants it to end. It counts what it does, and looks only
// now and then.
#ifdef __CUDACC__

// The host writes all ones into the fault record. The thread then leaves each loop at once, but
// still meets the others at every barrier.
GK_INLINE bool must_stop(int& passes, const u64* record) {
    // A look takes as long as a few dozen passes.
    constexpr int passes_between_looks = 1024;
    if (++passes < passes_between_looks) return false;
    const bool is_stopped = *static_cast<const volatile u64*>(record) == ~u64(0);
    passes = is_stopped ? passes_between_looks : 0;
    return is_stopped;
}

#else

class StopCheck {
public:
    GK_INLINE StopCheck(bool (*poll)(const void*), const void* signal)
        : poll_(poll), signal_(signal) {}

    // After work on this many points.
    GK_INLINE bool must_stop(i64 points) {
        fuel_ -= points;
        if (__builtin_expect(fuel_ > 0, 1)) return false;
        fuel_ = points_between_looks;
        return poll_(signal_);
    }

private:
    // A look takes 30 ns. These points take 3 us at the least, and 0.2 s in the largest kernel.
    static constexpr i64 points_between_looks = 1 << 14;

    bool (*poll_)(const void*);
    const void* signal_;
    i64 fuel_ = points_between_looks;
};

#endif
