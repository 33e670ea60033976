#include <doctest/doctest.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "tests/device/generator.hpp"
#include "tests/support/devices.hpp"

namespace gk::test {
namespace {

/// A real GPU takes turns between its own limits and the simulator's. Every fifth trial also has
/// 64-bit indices, no clusters and a short grid.
std::shared_ptr<device::Device> device_for(std::uint64_t seed) {
    return open_device({.adjust_limits = [seed](plan::DeviceLimits& limits) {
        if (limits.kind == plan::DeviceLimits::Kind::cpu) return;
        if (seed % 2 == 0) shrink(limits);
        if (seed % 5 != 0) return;
        limits.narrow_index_limit = 100;
        limits.blocks_per_cluster = 1;
        limits.blocks_per_grid = 24;
    }});
}

std::int64_t most_elements(std::uint64_t seed) {
    if (device_kind() == "cpu") return seed % 8 == 0 ? 200'000 : 20'000;
    return device_kind() == "cuda" && seed % 2 != 0 ? 150'000 : 6'000;
}

TEST_CASE("random programs agree with the reference evaluator") {
    const std::int64_t wanted = setting("GK_TEST_PROGRAMS", 200);
    Coverage coverage;
    std::int64_t programs = 0;
    for (std::uint64_t seed = setting("GK_TEST_SEED", 1); programs < wanted; ++seed) {
        Trial trial = random_trial(seed, most_elements(seed));
        std::optional<std::string> fault;
        try {
            fault = find_fault(trial, nearby_sizes(trial), device_for(seed), coverage);
        } catch (const reference::NoAnswer&) {
            continue;
        }
        programs += programs_per_trial;
        if (!fault) continue;
        const std::string path =
            std::filesystem::temp_directory_path() / fmt::format("gk-seed-{}.gk", seed);
        std::ofstream(path) << shrink_to_script(trial, [&] { return device_for(seed); });
        FAIL_CHECK(fmt::format("seed {}: {}; shrunk to {}", seed, *fault, path));
    }
    MESSAGE(fmt::format(
        "{} programs on the {} device: {} elements, {} of them too close to call; {} calls reused "
        "plans at other sizes",
        programs, device_kind(), coverage.elements, coverage.undecided, coverage.reused_plans));
    CHECK(coverage.undecided * 4 < coverage.elements);
    CHECK(coverage.reused_plans > 0);
}

}  // namespace
}  // namespace gk::test
