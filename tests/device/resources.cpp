// What runs cost in compiles and memory, and the limits of a launch.
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "runtime/io/io.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

struct Cost {
    std::uint64_t compiles;
    std::uint64_t peak_bytes;
};

Cost cost_of(const std::string& source, const runtime::RunOptions& options = {}) {
    const auto cache = std::make_shared<cache::ModuleCache>();
    runtime::Session session(open_device({cache}));
    session.run(dsl::make_source("test.gk", source), options);
    return {cache->counters().compiles, session.executor().usage().peak_bytes};
}

TEST_CASE("a loop of 1,000 steps compiles as much, and peaks as high, as one of 100") {
    const auto heat = [](const char* steps) {
        return cost_of(io::read_file("examples/heat.gk"), {{{"side", "24"}, {"steps", steps}}});
    };
    const Cost few = heat("100");
    const Cost many = heat("1000");
    CHECK(many.compiles == few.compiles);
    CHECK(many.peak_bytes == few.peak_bytes);
}

TEST_CASE("a kernel sum over 32,768 points peaks under 64 MB") {
    if (device_kind() == "simulator") {
        report_skipped("a billion pairs are too many to simulate");
        return;
    }
    const std::string call = "x = normal([32768, 3], seed=1)\nassert(kde(x, x) >= 1)";
    CHECK(cost_of(io::read_file("bench/workloads/basics.gk") + call).peak_bytes < 64'000'000);
}

TEST_CASE("attention over 65,536 places peaks under twice its inputs and output") {
    if (device_kind() != "cuda") {
        report_skipped("its 8 billion scores need a real GPU");
        return;
    }
    const std::string call = R"(
        kernel draw(seed) { return bf16(normal([2, 65536, 64], seed=seed)) }
        q, k, v = draw(1), draw(2), draw(3)
        mixed = attention(q, k, v)
        assert_close(mixed[1, -1], softmax(f32(k[1]) @ f32(q[1, -1]) / 8) @ f32(v[1]), atol=1e-3))";
    constexpr std::uint64_t array_bytes = 2ULL * 65536 * 64 * 2;
    CHECK(cost_of(io::read_file("bench/workloads/products.gk") + call).peak_bytes <
          2 * (4 * array_bytes));
}

TEST_CASE("a temporary is released after its last use") {
    const std::string chain =
        "kernel f(x) {\n" + repeated("x = cumsum(flip(x)) % 7\n", 12) + "return x }\n";
    CHECK(cost_of(chain + "y = f(arange(10_000))").peak_bytes < 3 * 80'000);
}

TEST_CASE("running out of memory names the size, and leaves the device usable") {
    const auto device = open_device();
    const dsl::Diagnostic error =
        error_of([&] { printed_by("\nx = uniform(2**40, seed=1)", device); });
    CHECK(error.kind == dsl::ErrorKind::memory);
    CHECK(error.span.line() == 2);
    CHECK(contains(error.message, "4398046511104 bytes"));
    CHECK(printed_by("print(sum(arange(5)))", device) == "10\n");
}

TEST_CASE("a launch may have more arguments than the device takes, and more blocks than a grid") {
    const auto device = open_device({.adjust_limits = [](plan::DeviceLimits& limits) {
        limits.argument_bytes = 16;
        limits.blocks_per_grid = 8;
    }});
    CHECK(printed_by(
              "x = arange(100_000)\ny = 2 * x + flip(x)\nprint(y[0], y[-1], sum(y), cumsum(x)[-1])",
              device) == "99999 199998 14999850000 4999950000\n");
}

TEST_CASE("recorded work has its arguments in memory where the device takes too few") {
    const auto device = open_device(
        {.adjust_limits = [](plan::DeviceLimits& limits) { limits.argument_bytes = 16; }});
    std::string printed;
    runtime::Session session(device, {.print = [&](const std::string& line) { printed = line; }});
    runtime::Recording recording(device->side_stream(), session.executor().usage());
    session.executor().recording = &recording;
    session.run(dsl::make_source("test.gk", "x = arange(1000)\nprint(sum(2 * x + flip(x)))"), {});
    CHECK(printed == "1498500");
}

TEST_CASE("one kernel's plans serve sizes that grow and shrink past every limit") {
    const auto device = open_device({.adjust_limits = [](plan::DeviceLimits& limits) {
        limits.blocks_per_grid = 24;
        limits.narrow_index_limit = 60'000;
    }});
    CHECK_NOTHROW(printed_by(R"(
        kernel work(x) { return 2 * x, sum(x) }
        for step in range(-40, 41) {
            n = i64(1.33 ** (40 - abs(step)))
            x = arange(n)
            doubled, total = work(x)
            assert_equal([sum(doubled), 2 * total], n * (n - 1))
        })",
                             device));
}

}  // namespace
}  // namespace gk::test
