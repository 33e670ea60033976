// The numbers that each strategy chooses for a typical shape. They were timed on an H100 and on the
// CPU of docs/performance.md, so change a row only with a measurement that supports the new one.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using enum ir::DType;

constexpr std::int64_t million = 1 << 20;

struct Row {
    const char* expression;  ///< of `x` and `y`, which are alike
    ir::DType type;
    std::vector<std::int64_t> shape;
    const char* layout;
    int threads = 1;
};

void check(std::span<const Row> rows, const plan::DeviceLimits& limits) {
    for (const Row& row : rows) {
        INFO(fmt::format("{} of {} {}", row.expression, name_of(row.type), row.shape));
        const auto argument = described(row.type, row.shape);
        const std::vector<plan::Launch> launches =
            launches_of(fmt::format("kernel f(x, y) {{ return {} }}", row.expression), "f",
                        {argument, argument}, limits);
        REQUIRE(launches.size() == 1);
        CHECK(launches[0].layout == row.layout);
        CHECK(launches[0].threads == row.threads);
    }
}

TEST_CASE("layouts on an H100") {
    // clang-format off
    const std::vector<Row> rows{
        {"x + y", f32, {1000}, "elementwise: 1 x 1 elements a thread", 256},
        {"x + y", f32, {256 * million}, "elementwise: 1 x 4 elements a thread", 256},
        {"softmax(x)", f32, {89478485, 3}, "elementwise, staged: 4 points a thread", 128},
        {"x + transpose(y)", f32, {16384, 16384}, "transposing tiles: 4 x 4 elements a thread", 256},
        {"sum(x, axis=1)", f32, {52377, 5, 1025}, "stencil tiles: 4 x 1 elements a thread", 256},
        {"histogram(x, 256, 0, 1)", f32, {256 * million},
         "bins in shared memory: 2 x 4 elements a thread", 256},
        {"sum(x)", f32, {500}, "small rows: 32 threads a team, 1 x 1 points of 1 row a thread", 256},
        {"sum(exp(-sum((x[:, None] - y[None]) ** 2, axis=-1)), axis=1)", f32, {32768, 3},
         "all pairs, split: 1 threads a team, 1 x 16 points of 2 rows a thread", 128},
        {"sum(x, axis=0)", f32, {65536, 4096},
         "columns, split: 8 threads a team, 8 x 1 points of 4 rows a thread", 256},
        {"cumsum(x, axis=0)", f32, {268435, 1000},
         "columns, looking back: 32 threads a team, 16 x 1 points of 4 rows a thread", 256},
        {"sum(x)", f32, {256 * million},
         "long rows, split: 256 threads a team, 4 x 4 points of 1 row a thread", 256},
        {"softmax(x)", f32, {65536, 4096},
         "a block a row: 256 threads a team, 4 x 4 points of 1 row a thread", 256},
        {"softmax(x)", bf16, {4096, 131072},
         "a cluster a row: 4096 threads a team, 4 x 8 points of 1 row a thread", 512},
        {"cumsum(x)", f32, {256 * million},
         "long rows, looking back: 256 threads a team, 16 x 4 points of 1 row a thread", 256},
    };
    // clang-format on
    check(rows, {});
}

TEST_CASE("layouts on the CPU") {
    const std::vector<Row> rows{
        {"x + y", f32, {16 * million}, "elementwise"},
        {"sum(x)", f32, {16 * million}, "along rows, split"},
        {"softmax(x)", f32, {4096, 4096}, "along rows"},
        {"sum(x, axis=0)", f32, {4096, 4096}, "across rows, split"},
        {"cumsum(x, axis=0)", f32, {4096, 4096}, "across rows"},
    };
    check(rows, {.kind = plan::DeviceLimits::Kind::cpu});
}

}  // namespace
}  // namespace gk::test
