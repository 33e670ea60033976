// The CPU as a device: kernels are shared objects from the system's C++ compiler, run on all cores.
#pragma once

#include "runtime/device/device.hpp"

namespace gk::device {

std::shared_ptr<Device> open_cpu(const Options& options);
std::string describe_cpu(const Options& options);

}  // namespace gk::device
