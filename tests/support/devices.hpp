// The devices that tests run on.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "runtime/device/device.hpp"
#include "tests/simulator/simulator.hpp"

namespace gk::test {

/// GK_TEST_DEVICE: "cpu", which is the default, "simulator" or "cuda".
std::string device_kind();

/// Opens that device, with the cache of GK_CACHE_DIR.
std::shared_ptr<device::Device> open_device(device::Options options = {});

/// Resets the simulator, and gives the options that lead to it.
device::Options simulated(const simulator::Settings& settings = {});

/// The limits of the simulator's GPU, for a real one.
void shrink(plan::DeviceLimits& limits);

/// Calls `work` with each number below `count`. On a real GPU, where compiling takes most of the
/// time, several threads do.
void for_each_trial(std::size_t count, const std::function<void(std::size_t)>& work);

/// A whole number from the environment.
std::int64_t setting(const char* name, std::int64_t missing);

/// Says in the test's output that it was skipped, and why.
void report_skipped(const std::string& reason);

}  // namespace gk::test
