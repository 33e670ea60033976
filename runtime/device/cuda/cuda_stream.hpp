// A CUDA stream as a device's stream.
#pragma once

#include <atomic>

#include "runtime/device/cuda/context.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

struct CudaKernel final : Kernel {
    Owned module;
    Handle function = nullptr;
    /// It waits by itself for the launch before it, and so may be started early.
    bool awaits_earlier = false;
    /// The driver has been told how much shared memory its launches ask for.
    mutable std::atomic<bool> has_opted_in = false;

    /// Before each launch.
    void opt_in(const Context& context, int shared_bytes) const {
        if (shared_bytes == 0 || has_opted_in) return;
        context.call("give a kernel its shared memory", context.driver.function_set, function,
                     function_shared_bytes, shared_bytes);
        has_opted_in = true;
    }
};

/// The device's. Both are null on a GPU that has none. A small block that is cut from a large free
/// one makes the driver map that one anew, at a millisecond a gigabyte, so the two are kept apart.
struct Pools {
    /// The driver's pools grow in steps of this many bytes.
    static constexpr std::size_t least_large = 32 << 20;

    Handle small = nullptr;
    Handle large = nullptr;

    [[nodiscard]] bool exist() const { return small != nullptr; }
    [[nodiscard]] Handle for_size(std::size_t bytes) const {
        return bytes < least_large ? small : large;
    }
};

std::unique_ptr<Stream> make_side_stream(const Context& context, Pools pools, Handle stream);
/// Takes its memory from the pool, and its counters from `side`, which must outlive it.
std::unique_ptr<Stream> make_stream(const Context& context, Pools pools, Handle stream,
                                    Stream& side, bool keeps_spare_blocks);

}  // namespace gk::device::cuda
