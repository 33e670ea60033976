// The numbers by which sorts choose. Only the speed depends on them.
//
// "Derived" follows from the hardware, as the comment says. "Measured" gives times on an H100 80GB
// HBM3. "Estimated" comes from counting instructions and bytes, and has not been timed.
// Shapes: the workloads of the family `order`.
#pragma once

namespace gk::plan::sorts {

/// Keys that take more values than this to compute are stored, and not computed for each of a
/// thread's points or in several launches. Chosen, to bound the time to compile.
inline constexpr int most_repeated_values = 64;

/// The longest rows that one thread puts through a network.
struct Networks {
    /// Where each key takes its position along. Derived: sizes up to this are constants of a plan.
    static constexpr int length = 16;
    /// Where only some ranks are wanted. Derived: 9 x 9 keys leave room in 128 registers.
    static constexpr int selecting_length = 81;
};

struct Gpu {
    /// In a block. A radix pass has a thread for each digit. Derived: that gives digits of a byte.
    static constexpr int threads = 256;
    /// The registers in which a thread holds its part of a row. Estimated.
    static constexpr int row_bytes_a_thread = 128;
    /// The most shared memory that rows may take. Derived: three such blocks fit in an H100's
    /// multiprocessor.
    static constexpr int row_shared_bytes = 72 * 1024;
    /// A plan for all sizes sorts rows up to this length in a block, and others by radix passes.
    /// Derived: the scratch of those passes is then at most about twice the keys.
    static constexpr int generic_row = 1024;

    /// Of a radix pass: a thread's most bytes, with the positions, and its most points. And the
    /// tiles on a multiprocessor.
    struct Tile {
        int bytes, points, resident;
    };
    /// For keys of up to a word. Measured: sort_all takes 1,587 us, 1,691 with 20 points, 1,758
    /// with 16 in four tiles, and 1,599 with 32 in two.
    static constexpr Tile narrow_tile{128, 24, 3};
    /// Each digit's stores are then longer. Measured: argsort_all takes 2,260 us, 2,362 with 24
    /// points, and 2,704 with 16 in three tiles.
    static constexpr Tile wide_tile{256, 32, 2};
    /// Where that leaves all the tiles under way at once. Derived: they then end sooner, and
    /// compile in a third of the time.
    static constexpr int small_tile_points = 8;
    /// A thread's bytes of shared memory beside those. Derived: a count for each warp, and a
    /// distance.
    static constexpr int tile_overhead = 48;

    /// Derived: so many bytes are a line of the cache.
    static constexpr int part_multiple = 128;
    /// A block that counts takes at least so many keys, to pay for merging its counts. Estimated.
    static constexpr int least_counted = 16384;
    /// Such blocks for each multiprocessor. Derived: they fill its 2,048 threads.
    static constexpr int counting_blocks = 8;

    /// Of a block that keeps the best so far, with a warp for each part of a row. Derived: their
    /// longest lists then fit in 48 KB of shared memory.
    static constexpr int keeping_threads = 128;
    /// Where it turns transposed keys in shared memory. Derived: a warp has a row, and eight rows
    /// of `f32` fill a sector.
    static constexpr int turning_threads = 256;
    /// The registers in which a thread holds its share of the best. Estimated.
    static constexpr int best_bytes_a_thread = 128;
    /// The loads that a thread has in flight, and the warps for each multiprocessor. Estimated:
    /// with `f32` that is 32 KB in flight.
    static constexpr int keeping_points = 8;
    static constexpr int keeping_warps = 32;
    /// A warp takes so many rows where they share some of their loads, as distances to all points
    /// do. Measured: neighbours_10 takes 1,367 us, and 1,322 with four, which compile for 644 ms.
    static constexpr int sharing_rows = 2;
    /// It pays where a row is this many times as long as the list. Estimated.
    static constexpr int keeping_multiple = 4;
};

struct Cpu {
    /// About this many keys make a task. Estimated: it takes some hundred microseconds.
    static constexpr int keys_a_task = 1 << 15;
    static constexpr int most_tasks = 256;
    /// A host can stop the work only between tasks. Derived: 0.2 s, at 50 ns a key.
    static constexpr int most_keys_a_task = 1 << 22;
    /// Longer rows are shared among tasks, unless there are this many of them for each core.
    /// Estimated: up to here, a row of `f32` and its copy stay in a core's own cache.
    static constexpr int longest_row = 1 << 16;
    static constexpr int rows_a_core = 4;
    /// Derived: a cache line for each digit fits in the first cache.
    static constexpr int digit_bits = 8;
    /// The most that are kept in a heap. Derived: it takes 16 KB of the stack at most.
    static constexpr int most_best = 1024;
    /// That pays where a row is this many times as long as the heap. Estimated.
    static constexpr int keeping_multiple = 32;
    /// Rows up to this length are sorted by counting, which is quadratic. Estimated.
    static constexpr int longest_counted = 96;
    /// Selecting by radix pays from this length on. Estimated.
    static constexpr int least_selected = 1 << 13;
};

/// Where the best so far are kept, a part of a row is at least so many times as long as their list,
/// and on a GPU has at least so many keys. Estimated.
struct Keeping {
    static constexpr int part_multiple = 32;
    static constexpr int least_part = 4096;
};

/// Where a block finds a bound on the best, and sorts those within it.
struct Sifting {
    /// Up to so many are left to a warp. Measured: 512 of 65,536 take 168 us, against a warp's 254.
    /// 200 of 16,384 take 1.4 times a warp's time on an H200.
    static constexpr int least_count = 256;
    /// The entries of a thread. Derived: a block's take 32 KB of shared memory.
    static constexpr int most_points = 16;
    /// With room for this multiple of the count, a bound needs fewer digits. Estimated.
    static constexpr int slack = 2;
    /// A part of a row is at least so many times as long as the count. Estimated.
    static constexpr int part_multiple = 8;
    /// Measured: 4,096 of those rows take 306 us, and 372 with three.
    static constexpr int resident_blocks = 4;
};

/// Selecting by radix.
struct Selecting {
    /// More ranks than this are taken from a sort. Estimated: each costs two instructions a key.
    static constexpr int most_ranks = 16;
    /// The counts of all the ranks together. Derived: they take 32 KB of shared memory.
    static constexpr int counts = 8192;
    /// Derived: 32 bits take three such digits.
    static constexpr int digit_bits = 11;
    /// Rows shorter than this have shorter digits, so that the counts stay fewer than the keys.
    static constexpr int long_row = 1 << 17;
    static constexpr int short_digit_bits = 8;
    /// A GPU lists the candidates once they are this fraction of a row. Derived: each takes its
    /// place by an atomic of about a nanosecond, in which a pass reads 3 KB.
    static constexpr int listed_fraction = 512;
};

}  // namespace gk::plan::sorts
