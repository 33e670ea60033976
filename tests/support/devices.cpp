#include "tests/support/devices.hpp"

#include <doctest/doctest.h>

#include "runtime/device/system.hpp"

namespace gk::test {
namespace {

std::shared_ptr<cache::ModuleCache> shared_cache() {
    return std::make_shared<cache::ModuleCache>(
        cache::Options{device::environment("GK_CACHE_DIR")});
}

}  // namespace

std::string device_kind() {
    const std::string kind = device::environment("GK_TEST_DEVICE");
    return kind.empty() ? "cpu" : kind;
}

device::Options simulated(const simulator::Settings& settings) {
    simulator::configure(settings);
    device::Options options{.cache = shared_cache(),
                            .driver_library = simulator::library(),
                            .nvrtc_library = simulator::library(),
                            .cufft_library = simulator::library()};
    options.keeps_spare_blocks = false;
    return options;
}

std::shared_ptr<device::Device> open_device(device::Options options) {
    if (!options.cache) options.cache = shared_cache();
    if (device_kind() != "simulator") return device::open(device_kind(), options);
    options.driver_library = options.nvrtc_library = options.cufft_library =
        simulated().driver_library;
    options.keeps_spare_blocks = false;
    return device::open("cuda", options);
}

void shrink(plan::DeviceLimits& limits) {
    const simulator::Settings small;
    limits.processors = small.processors;
    limits.threads_per_block = small.threads_per_block;
    limits.threads_per_processor = small.threads_per_processor;
}

std::int64_t setting(const char* name, std::int64_t missing) {
    const std::string text = device::environment(name);
    return text.empty() ? missing : std::stoll(text);
}

void report_skipped(const std::string& reason) { MESSAGE("skipped: " << reason); }

}  // namespace gk::test
