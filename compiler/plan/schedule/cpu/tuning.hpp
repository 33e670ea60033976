// The numbers by which the CPU's strategies choose. Only the speed depends on them, and the order
// in which a sum is taken.
//
// There is one set for all CPUs. "Chosen" marks a choice that was in place when the workloads were
// timed on two cores of an AMD EPYC with AVX-512, as docs/performance.md reports. No timing of
// other values is on record. "Shapes" are the workloads that a number lays out.
#pragma once

namespace gk::plan::cpu {

inline constexpr int cache_line_bytes = 64;

struct Tuning {
    /// All are chosen. Shapes: all.
    struct Tasks {
        /// Work of up to this many points is not worth a compile of its own.
        int small_points = 4096;
        /// About this many simple operations make a task worth handing to another core.
        int operations = 1 << 18;
        /// A guess at how many passes a loop of the user's makes.
        int typical_passes = 64;
        int most = 1024;
        /// Rows are split until there are this many tasks, if each then gets at least so many.
        int enough = 64;
        int least_parts = 2;
    } tasks;

    /// The points of a strip without folds. Chosen. Shapes: saxpy, adam, sobel and their like.
    int elementwise_width = 4096;
    /// The same with a transposed operand, each point of which is in a cache line of its own.
    /// Chosen. Shapes: transpose_add.
    int transposing_width = 64;

    /// Shapes: heat_large.
    struct SeveralPasses {
        /// Smaller fields stay in the cache anyway. Derived: twice this is a core's second cache.
        int least_bytes = 1 << 20;
        /// Of a tile's fields, before and after a pass together. Derived: half of that cache.
        int tile_bytes = 1 << 19;
        /// The most of a tile along the last axis of a plane and of a volume. Chosen.
        int plane_width = 512;
        int volume_width = 128;
        /// The rims take at most this fraction of a tile along each axis. Chosen.
        int rim_fraction = 5;
        int most_passes = 16;
        int tasks_a_core = 4;
    } several_passes;

    /// Shapes: sum, dot, argmax, stats, softmax and layernorm.
    struct Along {
        /// The points of a strip. Chosen.
        int width = 4096;
        /// This many states hide the latency of combining. Chosen: it is four AVX-512 vectors of
        /// `f32`.
        int states = 64;
        /// How many bytes ahead to prefetch. Derived: the hardware's own prefetching stops at the
        /// end of a page.
        int prefetch_distance = 4096;
    } along;

    /// Shapes: column_sum, kde and kmeans_assign.
    struct Across {
        /// The rows of a strip. Chosen.
        int width = 512;
        /// Where memory does not decide, vectors go across at least this many rows. Derived: an
        /// AVX-512 vector of `f32`.
        int least_rows = 16;
        /// A fold with no more operations than this at a point waits for memory. It reads so many
        /// lines of so many points side by side, which keeps the hardware's prefetchers busy.
        /// Chosen. Shapes: column_sum.
        int light_operations = 16;
        int light_lines = 4;
        int light_width = 2048;
    } across;

    /// Shapes: the workloads of the family `products`.
    struct Products {
        /// The most that a task packs at a time. Derived: the factors and the totals then take
        /// 630 KB of a core's L2 cache, and each packed element serves about 200 results.
        int rows = 192;
        int columns = 256;
        /// Derived from the bound of `sum`, 2e-7 (1 + log2 n): a step's runs lose at most 16 halves
        /// of a unit, and adding them up 8 more. The steps are added in `f64`.
        int depth = 128;
        int run = 16;
        /// A block has fewer rows, down to this many, where cores would be idle. Chosen.
        int least_block_rows = 24;
        /// Smaller products go to the strategies for other reductions. Measured on two cores with
        /// AVX-512, with the other sides from 512 to 8,192: both take about as long here.
        int least_rows = 4;
        int least_columns = 4;
        int least_depth = 16;
        /// A result of few blocks is split along the depth into this many tasks, each with at least
        /// so many steps. Chosen.
        int split_tasks = 16;
        int least_steps = 16;
        /// The most features of a second product, and products in a room. Derived: attention with
        /// heads of 512, and its gradient, then fit.
        int most_features = 516;
        int most_in_room = 6;
        /// Each task has a room of its own to pack into. Chosen.
        int tasks_a_core = 2;
    } products;

    /// A task takes at least this many rows and groups. Derived: the two parts that it leaves for
    /// others are then far smaller than what it has read.
    int least_ragged_steps = 64;
};

inline constexpr Tuning tuning;

}  // namespace gk::plan::cpu
