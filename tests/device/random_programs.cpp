#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "tests/device/generator.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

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

/// They are too large to run here, and they reach layouts that small ones do not.
TEST_CASE("large random programs pass the planner's verifiers") {
    const std::int64_t wanted = setting("GK_TEST_PROGRAMS", 200) * 2;
    const plan::DeviceLimits limits{.kind = device_kind() == "cpu"
                                                ? plan::DeviceLimits::Kind::cpu
                                                : plan::DeviceLimits::Kind::cuda};
    std::int64_t planned = 0;
    for (std::uint64_t seed = setting("GK_TEST_SEED", 1); planned < wanted; ++seed) {
        Trial trial = random_trial(seed, 1 << 26);
        if (seed % 2 == 0 && trial.sizes.size() > 1) {
            trial.sizes.front() = std::max<std::int64_t>(trial.sizes.front(), 1 << 17);
            trial.sizes.back() = 2 + static_cast<std::int64_t>(seed / 2 % 37);
        }
        Arguments arguments;
        for (const Input& input : trial.inputs) {
            Index shape;
            for (const int axis : input.axes) shape.push_back(trial.sizes[axis]);
            arguments.push_back(described(input.type, shape));
        }
        for (const auto& program : std::exchange(trial.programs, {})) {
            trial.programs = {program};
            std::string broken;
            try {
                launches_of(trial.source(), "f", arguments, limits);
            } catch (const dsl::ScriptError&) {
                continue;  // these sizes do not suit it
            } catch (const std::logic_error& error) {
                broken = fmt::format("seed {}, sizes {}: {}\n{}", seed, trial.sizes, error.what(),
                                     fmt::join(program, "\n"));
            }
            ++planned;
            CHECK_MESSAGE(broken.empty(), broken);
        }
    }
}

}  // namespace
}  // namespace gk::test
