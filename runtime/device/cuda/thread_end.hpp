// Driver 580 hangs as a thread ends, if that has used a memory pool on its per-thread stream and
// has not waited for the stream since. So gk makes that wait, just before the driver would hang.
#pragma once

#include "runtime/device/cuda/context.hpp"

namespace gk::device::cuda {

/// Has this thread wait for its per-thread stream as it ends. That keeps the GPU's primary context.
void wait_as_thread_ends(const Context& context);

}  // namespace gk::device::cuda
