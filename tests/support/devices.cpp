#include "tests/support/devices.hpp"

#include <doctest/doctest.h>

#include <atomic>
#include <future>
#include <thread>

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
    if (device_kind() == "cuda") {
        // The driver takes half a second to make its context again once the last device closes.
        static const auto* const keeper = new auto(device::open("cuda", {.cache = options.cache}));
        std::ignore = keeper;
    }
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

void for_each_trial(std::size_t count, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&] {
        for (std::size_t own = next++; own < count; own = next++) work(own);
    };
    std::vector<std::future<void>> helpers;
    for (unsigned i = 1; device_kind() == "cuda" && i < std::thread::hardware_concurrency(); ++i)
        helpers.push_back(std::async(std::launch::async, take_turns));
    take_turns();
    for (std::future<void>& helper : helpers) helper.get();
}

std::int64_t setting(const char* name, std::int64_t missing) {
    const std::string text = device::environment(name);
    return text.empty() ? missing : std::stoll(text);
}

void report_skipped(const std::string& reason) { MESSAGE("skipped: " << reason); }

}  // namespace gk::test
