// A CUDA stream as a device's stream.
#pragma once

#include "runtime/device/cuda/context.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

struct CudaKernel final : Kernel {
    Owned module;
    Handle function = nullptr;
};

/// Queues work on `stream`, and takes memory from `pool`, which is null on a GPU that has none.
/// `home` lives as long as the result. It holds the counters, for the host may destroy `stream`.
std::unique_ptr<Stream> make_stream(const Context& context, Handle pool, Handle stream, Handle home,
                                    bool keeps_spare_blocks);

}  // namespace gk::device::cuda
