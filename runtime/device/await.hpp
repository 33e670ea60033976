// A wait for a stream that the host can interrupt, which the driver's own waits are not.
#pragma once

#include "runtime/device/device.hpp"
#include "support/stop_signal.hpp"

namespace gk::device {

/// Returns true once the mark is reached, or false once `stop` is raised.
[[nodiscard]] bool await(const Mark& mark, const StopSignal& stop);

}  // namespace gk::device
