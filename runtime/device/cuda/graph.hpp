// A CUDA graph as a device's replay.
#pragma once

#include "runtime/device/cuda/context.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

/// It is built node by node. A capture would be spoiled by any thread that waits for the device.
std::unique_ptr<Replay> make_graph(const Context& context, Handle stream, const Commands& commands);

}  // namespace gk::device::cuda
