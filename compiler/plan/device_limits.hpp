// All that the planner may know of a device. The defaults describe an H100.
#pragma once

#include <cstdint>

namespace gk::plan {

/// Zeroed 32-bit counters that each stream keeps for its launches, which leave them zero again.
inline constexpr int stream_counters = 4096;

/// For a GPU that is not known yet, and for a CPU, of whose memory a process may have only a part.
inline constexpr std::int64_t assumed_memory_bytes = std::int64_t{8} << 30;

struct DeviceLimits {
    enum class Kind : std::uint8_t { cuda, cpu };

    Kind kind = Kind::cuda;
    int architecture = 90;  ///< compute capability times ten
    int processors = 132;   ///< multiprocessors, or CPU cores
    int threads_per_block = 1024;
    int threads_per_processor = 2048;
    int shared_bytes_per_block = 48 * 1024;  ///< without opting in to more
    int most_shared_bytes = 227 * 1024;      ///< of a block that opts in
    int blocks_per_cluster = 8;              ///< 1 where there are no clusters
    std::int64_t blocks_per_grid = 0x7fffffff;
    int argument_bytes = 4096;
    std::int64_t memory_bytes = std::int64_t{80} << 30;  ///< in all, whether free or not
    /// Asks for plans that hold for all sizes and strides, where none can be compiled later.
    bool is_generic = false;
    /// Asks for code that later GPUs can run too, with no instruction of one architecture alone.
    bool is_portable = false;
    /// Asks for code that tells a profiler which line of a script each instruction is for.
    bool wants_line_info = false;
    /// Sizes and offsets below this use 32-bit arithmetic; the rest of the range is room for tiles
    /// that overhang.
    std::int64_t narrow_index_limit = 0x78000000;
};

/// The shared memory that a block can opt in to on every GPU of this architecture or a later one.
inline int portable_shared_bytes(int architecture) { return (architecture < 80 ? 64 : 99) * 1024; }

/// What to plan for where only the architecture is known.
inline DeviceLimits limits_of(int architecture) {
    DeviceLimits limits{.architecture = architecture, .memory_bytes = assumed_memory_bytes};
    if (architecture < 90) limits.blocks_per_cluster = 1;
    if (architecture != 90) limits.most_shared_bytes = portable_shared_bytes(architecture);
    return limits;
}

}  // namespace gk::plan
