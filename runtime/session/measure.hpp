// Timing calls, and the copy rate that they are held against.
#pragma once

#include "runtime/executor/executor.hpp"

namespace gk::runtime {

/// Seconds a call, by the host's clock: the median of 5 batches of calls back to back, each batch
/// ending in a wait. Two calls come first, so that compiling is left out.
double seconds_per_call(device::Stream& stream, const std::function<void()>& call, int batch = 20);

/// The bytes a second, read plus written, of a copy within the device's memory that no cache holds.
double copy_rate(Executor& executor);

}  // namespace gk::runtime
