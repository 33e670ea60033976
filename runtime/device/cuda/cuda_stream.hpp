// A CUDA stream as a device's stream.
#pragma once

#include <atomic>

#include "runtime/device/cuda/context.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

struct CudaKernel final : Kernel {
    Owned module;
    Handle function = nullptr;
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

/// `pool` is the device's, and null on a GPU that has none.
std::unique_ptr<Stream> make_side_stream(const Context& context, Handle pool, Handle stream);
/// Takes its memory from the pool, and its counters from `side`, which must outlive it.
std::unique_ptr<Stream> make_stream(const Context& context, Handle pool, Handle stream,
                                    Stream& side, bool keeps_spare_blocks);

}  // namespace gk::device::cuda
