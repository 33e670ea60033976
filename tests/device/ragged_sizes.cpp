// The layouts that depend on how sizes divide, each at random sizes and types.
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <array>
#include <numeric>
#include <random>

#include "tests/device/trial.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using enum ir::DType;

struct Family {
    const char* expression;
    Index least_sizes;
    Layout layout = Layout::dense;  ///< of `b`
    bool takes_bytes = false;
};

const std::vector<Family>& families() {
    static const std::vector<Family> all{
        {"roll(b, 1, axis=0) + roll(b, -1, axis=1) + roll(b, 2, axis=1) - b",
         {90, 600},
         Layout::dense,
         true},
        {"softmax(b)", {20, 900}, Layout::transposed},
        {"pad(a, 1); result = result[2:, 1:-1] + result[1:-1, :-2] + result[1:-1, 2:] - b",
         {90, 600},
         Layout::dense,
         true},
        {"b[2:, 2:] + b[:-2, :-2] - b[1:-1, 1:-1]", {130, 130}, Layout::transposed, true},
        {"a; result[:, 1:-1] = b[:, 2:] + b[:, :-2] - b[:, 1:-1]",
         {9, 700},
         Layout::misaligned,
         true},
        {"layer_norm(a + b, a[0, 0], a[0, 1])", {2, 40, 60}, Layout::transposed},
        {"b[2:, 1:, 2:] + b[1:-1, :-1, 1:-1] - b[1:-1, :-1, :-2]",
         {3, 50, 400},
         Layout::dense,
         true},
        {"max(windows(pad(b, 1, mode='edge'), (3, 3)), axis=[2, 3])",
         {130, 130},
         Layout::transposed,
         true},
        {"b - mean(where(uniform(shape(a), seed=1) < 0.5, a, b), axis=1, keepdims=true) * a[0]",
         {4, 1000}},
        {"transpose(a) @ b", {300, 20}},
        {"relu(a @ transpose(b[:33])) @ b[:33]", {200, 17}},
        {"a @ transpose(b[:40])", {150, 130}},
        {"sort(b)", {3, 250}, Layout::dense, true},
        {"top_k(b, 9)", {40, 500}, Layout::transposed, true},
        {"cummax(b, axis=1) - a", {70, 260}},
        {"b - max(b, axis=0)", {5, 70, 70}, Layout::transposed},
    };
    return all;
}

TEST_CASE("ragged sizes agree with the reference evaluator") {
    const std::int64_t first = setting("GK_TEST_SEED", 1);
    for_each_trial(setting("GK_TEST_PROGRAMS", 200) / 8, [&](std::size_t i) {
        const std::uint64_t seed = first + i;
        const Family& family = families()[seed % families().size()];
        std::mt19937_64 random(seed);
        const auto some_sizes = [&] {
            Index sizes = family.least_sizes;
            const std::int64_t multiple =
                family.layout == Layout::transposed ? 1 << random() % 4 : 1;
            for (std::int64_t& size : sizes) {
                size += static_cast<std::int64_t>(random() % (size / 2 + 8));
                size = (size + multiple - 1) / multiple * multiple;
            }
            return sizes;
        };
        const ir::DType type =
            std::array{f32, bf16, f64, u8}.at(random() % (family.takes_bytes ? 4 : 3));
        std::vector<int> axes(family.least_sizes.size());
        std::iota(axes.begin(), axes.end(), 0);
        Trial trial{seed,
                    some_sizes(),
                    {{type, axes}, {type, axes, family.layout}},
                    {{std::string("result = ") + family.expression}}};
        // Sizes with the same remainders may share the plan.
        Index alike = trial.sizes;
        for (std::int64_t& size : alike) size += 16;
        const auto device = open_device({.adjust_limits = [seed](plan::DeviceLimits& limits) {
            if (device_kind() != "cuda" || seed % 5 != 0) shrink(limits);
        }});
        Coverage coverage;
        const std::optional<std::string> fault = find_fault(trial, {alike}, device, coverage);
        CHECK_MESSAGE(!fault, fmt::format("seed {}: {} of {} {}: {}", seed, family.expression,
                                          name_of(type), trial.sizes, fault.value_or("")));
    });
}

}  // namespace
}  // namespace gk::test
