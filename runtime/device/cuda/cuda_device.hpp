// A GPU as a device, through the driver's primary context.
#pragma once

#include "runtime/device/device.hpp"

namespace gk::device {

/// Throws `Unavailable` if there is no driver, no such GPU or no NVRTC.
std::shared_ptr<Device> open_cuda(int ordinal, const Options& options);
std::string describe_cuda(const Options& options);

}  // namespace gk::device
