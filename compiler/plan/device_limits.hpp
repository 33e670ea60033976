// All that the planner may know of a device. The defaults describe an H100.
#pragma once

#include <cstdint>

namespace gk::plan {

/// Zeroed 32-bit counters that each stream keeps for its launches, which leave them zero again.
inline constexpr int stream_counters = 4096;

struct DeviceLimits {
    enum class Kind : std::uint8_t { cuda, cpu };

    Kind kind = Kind::cuda;
    int architecture = 90;  ///< compute capability times ten
    int processors = 132;   ///< multiprocessors, or CPU cores
    int threads_per_block = 1024;
    int threads_per_processor = 2048;
    int shared_bytes_per_block = 48 * 1024;  ///< without opting in to more
    int blocks_per_cluster = 8;              ///< 1 where there are no clusters
    std::int64_t blocks_per_grid = 0x7fffffff;
    int argument_bytes = 4096;
    /// Asks for plans that hold for all sizes and strides, where none can be compiled later.
    bool is_generic = false;
    /// Sizes and offsets below this use 32-bit arithmetic; the rest of the range is room for tiles
    /// that overhang.
    std::int64_t narrow_index_limit = 0x78000000;
};

}  // namespace gk::plan
