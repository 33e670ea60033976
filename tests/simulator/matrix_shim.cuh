// Stand-ins for the matrix instructions and the copies into tiles. They follow the PTX manual's
// layouts, and not gk's headers, so that the two check each other.

// What each thread of the warp gave.
template <typename T>
struct OfWarp {
    explicit OfWarp(const T& own) : all(static_cast<const char*>(hooks->share(&own, sizeof own))) {}
    const T& operator[](int lane) const {
        return *reinterpret_cast<const T*>(all + lane * SimulatorHooks::shared_bytes_a_lane);
    }
    const char* all;
};

inline int lane_row() { return threadIdx.x % 32 / 4; }
inline int lane_member() { return threadIdx.x % 4; }

template <typename Half>
float half_of(unsigned pair, int which) {
    return widen(Half{static_cast<unsigned short>(pair >> 16 * which)});
}

// Term k of a row of the left operand, whose four words each thread holds first.
template <typename Half, typename Words>
float left_term(const OfWarp<Words>& warp, int row, int k) {
    return half_of<Half>(warp[row % 8 * 4 + k % 8 / 2].at[row / 8 + k / 8 * 2], k % 2);
}

template <int Bytes, bool IsKeptNear>
void copy_run(void* shared, const void* global, bool is_wanted) {
    struct alignas(Bytes) Words {
        unsigned at[Bytes / 4];
    };
    static const Words zeros{};
    start_copy(static_cast<Words*>(shared), is_wanted ? static_cast<const Words*>(global) : &zeros);
}
inline void close_batch() { hooks->close(SimulatorHooks::copies); }
template <int Pending>
void await_batches() {
    hooks->await(SimulatorHooks::copies, Pending);
}

template <bool Transposed>
void load_squares(unsigned (&pairs)[4], const void* line) {
    struct alignas(16) Line {
        unsigned short at[8];
    };
    const OfWarp<Line> lines(*static_cast<const Line*>(line));
    for (int square = 0; square < 4; ++square) {
        const auto element = [&](int column) -> unsigned {
            return Transposed ? lines[8 * square + column].at[lane_row()]
                              : lines[8 * square + lane_row()].at[column];
        };
        pairs[square] = element(2 * lane_member()) | element(2 * lane_member() + 1) << 16;
    }
}

template <typename Half>
void warp_product(Half, float* sums, const unsigned* left, const unsigned* right) {
    struct Words {
        unsigned at[6];
    };
    const OfWarp<Words> warp({left[0], left[1], left[2], left[3], right[0], right[1]});
    for (int own = 0; own < 4; ++own) {
        const int column = 2 * lane_member() + own % 2;
        for (int k = 0; k < 16; ++k) {
            sums[own] += left_term<Half>(warp, lane_row() + own / 2 * 8, k) *
                         half_of<Half>(warp[column * 4 + k % 8 / 2].at[4 + k / 8], k % 2);
        }
    }
}

inline void warp_product(double* sums, const double* left, double right) {
    struct Terms {
        double left[2], right;
    };
    const OfWarp<Terms> warp({{left[0], left[1]}, right});
    for (int own = 0; own < 4; ++own) {
        const int column = 2 * lane_member() + own % 2;
        for (int k = 0; k < 4; ++k)
            sums[own] += warp[lane_row() * 4 + k].left[own / 2] * warp[column * 4 + k].right;
    }
}

inline unsigned shared_address(const void* place) { return hooks->shared_address(place); }
inline void open_products() {}
inline void close_products() { hooks->close(SimulatorHooks::products); }
template <int Pending>
void finish_products() {
    hooks->await(SimulatorHooks::products, Pending);
}
inline void show_to_groups() {}
template <typename T>
void pin(T&) {}

// The 16 terms of row or column i of the tile that a descriptor names.
template <typename Half>
void described_terms(float* terms, unsigned long long descriptor, bool is_across, unsigned i) {
    const unsigned start = descriptor % (1 << 14) * 16;
    const unsigned leading = (descriptor >> 16) % (1 << 14) * 16;
    const unsigned stride = (descriptor >> 32) % (1 << 14) * 16;
    const unsigned width = 256 >> (descriptor >> 62);
    if (width > 128) hooks->violation("a tile whose runs do not change places");
    const char* const first = static_cast<const char*>(hooks->shared_place(start));
    for (unsigned k = 0; k < 16; ++k) {
        unsigned address = start + (is_across ? 2 * i % width + 2 * i / width * leading +
                                                    k % 8 * width + k / 8 * stride
                                              : i % 8 * width + i / 8 * stride + 2 * k);
        address ^= (address >> 7) % (width / 16) << 4;
        terms[k] = widen(*reinterpret_cast<const Half*>(first + int(address - start)));
    }
}

// It reads shared memory and writes the sums only when it is awaited, as late as it may.
template <typename Instruction, typename Left>
void start_product(Instruction, float* sums, Left left, unsigned long long right, bool adds) {
    using Half = typename Instruction::Element;
    constexpr bool is_described = __is_same(Left, unsigned long long);
    struct Rows {
        float terms[2][16];
    } held{};
    if constexpr (!is_described) {
        struct Words {
            unsigned at[4];
        };
        const OfWarp<Words> warp({left[0], left[1], left[2], left[3]});
        for (int k = 0; k < 32; ++k)
            held.terms[k / 16][k % 16] = left_term<Half>(warp, lane_row() + k / 16 * 8, k % 16);
    }
    defer(SimulatorHooks::products, [=] {
        Rows rows = held;
        if constexpr (is_described) {
            for (int half = 0; half < 2; ++half)
                described_terms<Half>(rows.terms[half], left, Instruction::left_runs_across,
                                      threadIdx.x % 128 / 32 * 16 + lane_row() + 8 * half);
        }
        for (int own = 0; own < Instruction::columns / 4; ++own) {
            float column[16];
            described_terms<Half>(column, right, Instruction::right_runs_across,
                                  own / 2 * 8 + 2 * lane_member() + own % 2);
            for (int half = 0; half < 2; ++half) {
                float& sum = sums[own / 2 * 4 + 2 * half + own % 2];
                if (!adds) sum = 0;
                for (int k = 0; k < 16; ++k) sum += rows.terms[half][k] * column[k];
            }
        }
    });
}
