// A stand-in for the CUDA driver, NVRTC and cuFFT, as one shared library. It builds the CUDA source
// that gk generates with the host's compiler, and runs each thread as a fiber. Streams hold their
// work back until something waits for it, so that a missing wait shows. A wait for the whole device
// runs the streams' kernels side by side, so that shared state shows.
//
// Linking to the library gives these controls. They are for one thread at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gk::simulator {

struct Settings {
    int gpus = 1;
    int architecture = 90;
    // A GPU this small makes small arrays reach every schedule.
    int processors = 2;
    int threads_per_block = 64;
    int threads_per_processor = 128;
    int most_shared_bytes = 227 * 1024;
    int blocks_per_grid = 1 << 20;
    bool has_pools = true;
    std::uint64_t memory_bytes = std::uint64_t{4} << 30;

    /// A host that asks this often whether an event is reached is taken to wait for it.
    std::int64_t queries_before_progress = 1000;

    int driver_version = 13000;
    int start_status = 0;  ///< of cuInit
    int newest_nvrtc_architecture = 90;
    bool reads_ptx = true;
    int refused_modules = 0;  ///< so many loads fail
    /// That many more calls succeed, and the next one fails.
    std::optional<std::int64_t> calls_before_failure;
    std::uint64_t seed = 1;  ///< of the order in which blocks and threads run
};

struct Census {
    std::int64_t handles = 0;  ///< alive: allocations, streams, pools, events, modules and retains
    std::int64_t waits = 0;    ///< calls that made the host wait
    std::int64_t ptx_loads = 0;
    std::int64_t graph_launches = 0;
    std::int64_t early_edges = 0;  ///< of graphs: a launch may start before the one before it ends
    std::int64_t fourier_plans = 0;  ///< made so far
    /// The call that was made to fail was a release, which nobody can retry.
    bool failed_a_release = false;
};

#pragma GCC visibility push(default)
/// Also clears the error that a kernel's violation leaves.
void configure(const Settings& settings);
Settings& settings();
Census census();
/// The path of this library.
std::string library();

#pragma GCC visibility pop

}  // namespace gk::simulator
