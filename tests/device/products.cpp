// Products by each matrix unit of a GPU, and on the CPU, at sizes with and without ragged ends.
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "tests/device/trial.hpp"
#include "tests/simulator/simulator.hpp"
#include "tests/support/devices.hpp"

namespace gk::test {
namespace {

using enum ir::DType;
using enum Layout;

/// `a` has batches of rows by terms, `b` of points by terms, and `c` of points by features.
struct Example {
    const char* schedule;
    std::vector<std::string> statements;
    Index sizes;  ///< batches, rows, points, terms, features
    std::vector<ir::DType> types{bf16, f32};
    std::array<Layout, 3> layouts{};
    bool has_special_values = false;
};

constexpr const char* scores = "s = sum(a[:, :, None] * b[:, None], axis=-1)";
constexpr const char* positions = "i, j = arange(shape(a)[1])[:, None], arange(shape(b)[1])";
constexpr const char* patches =
    "w = windows(windows(pad(a, [[1, 1], [1, 1], [0, 0]]), 3, axis=0), 3, axis=1)";
constexpr const char* convolution =
    "r = sum(w[:, :, None] * reshape(b, [-1, 8, 3, 3]), axis=[3, 4, 5])";

const std::vector<Example>& plain_examples() {
    static const std::vector<Example> all{
        {"tiled products", {scores, "r = s"}, {2, 128, 64, 128, 1}, {f16, bf16, f32, f64}},
        {"tiled products",
         {scores, "r = relu(s + c[:, None, :, 0])"},
         {2, 70, 45, 37, 1},
         {f16, f32, f64}},
        {"tiled products", {"r = a @ c"}, {1, 130, 72, 72, 136}},
        {"tiled products", {"r = transpose(a[0]) @ b[0]"}, {1, 40, 40, 136, 1}, {bf16, f32, f64}},
        {"tiled products", {"r = transpose(a[0]) @ b[0]"}, {1, 90, 90, 23, 1}},
        {"tiled products", {"r = a[0, :9] @ c[0]"}, {1, 9, 48, 48, 200}, {bf16, f32, f64}},
        {"tiled products", {"r = transpose(tanh(a[0]) @ c[0])"}, {1, 96, 24, 24, 40}},
        {"tiled products", {"r = silu(a @ c) * (a @ flip(c, axis=2))"}, {2, 64, 32, 32, 32}},
        {"tiled products",
         {"r = sum(a[:, :, None] * b[:, None] * b[0, 0] / 4, axis=-1)"},
         {3, 33, 34, 19, 1},
         {bf16, f32},
         {misaligned, reversed}},
        {"tiled products", {scores, "r = s"}, {3, 40, 40, 40, 1}, {bf16, f32}, {}, true},
        {"tiled products", {"r = a[0][i64(b[0, :, 0]) % 5] @ c[0]"}, {1, 5, 64, 64, 72}},
        {"tiled products", {patches, convolution}, {9, 11, 32, 8, 1}},
        {"tiled products", {scores, "r = tanh(s / 16) @ c"}, {1, 64, 40, 264, 32}},
        {"tiled products", {"r = a[0] @ transpose(b[0]) / 3"}, {1, 257, 259, 19, 1}, {bf16}},
        {"tiled products", {"r = transpose(a[0]) @ b[0]"}, {1, 70, 70, 34, 1}, {bf16, f32, f64}},
        {"tiled products, split", {scores, "r = s + 1"}, {1, 32, 32, 2200, 1}, {bf16, f32, f64}},
    };
    return all;
}

const std::vector<Example>& folded_examples() {
    static const std::vector<Example> all{
        {"folded products", {scores, "r = max(s, axis=-1)"}, {2, 130, 150, 40, 1}, {bf16}},
        {"folded products",
         {scores, "r = argmin(s + b[:, None, :, 0], axis=-1)"},
         {3, 40, 75, 16, 1},
         {f16}},
        {"folded products",
         {scores, "r = sum(tanh(s / 16), axis=-1)"},
         {3, 33, 40, 300, 1},
         {bf16}},
        {"folded products", {scores, "r = max(s, axis=-1)"}, {1, 70, 70, 392, 1}, {bf16}},
        {"folded products",
         {scores, "r = sum(exp((s - max(s, axis=-1, keepdims=true)) / 4), axis=-1)"},
         {1, 260, 256, 16, 1},
         {bf16}},
        {"folded products, split",
         {scores, "r = argmax(s, axis=-1)"},
         {1, 32, 1100, 16, 1},
         {bf16}},
        {"chained products",
         {scores, "r = softmax(s / 8) @ c"},
         {2, 128, 192, 32, 32},
         {f16, bf16, f32, f64}},
        {"chained products", {scores, "r = softmax(s / 8) @ c"}, {3, 131, 197, 19, 5}},
        {"chained products",
         {scores, positions, "r = softmax(where(j <= i, 20 * tanh(s / 20), -inf)) @ c"},
         {1, 260, 260, 16, 24}},
        {"chained products",
         {scores, positions, "r = softmax(s / 8 + where(abs(i - j) < 20, 0, -inf)) @ c"},
         {1, 300, 240, 16, 16}},
        {"chained products",
         {scores, "e = exp(s / 64)", "r = (e @ c) / sum(e, axis=-1, keepdims=true)"},
         {4, 64, 70, 48, 80},
         {bf16, f32},
         {transposed, transposed, transposed}},
        {"chained products", {scores, "r = relu(s) @ c"}, {2, 200, 64, 64, 16}},
        {"chained products", {scores, "r = relu(s) @ c"}, {1, 2100, 21, 19, 13}, {bf16}},
        {"chained products", {scores, "r = softmax(s / 8) @ c"}, {1, 140, 130, 112, 112}, {bf16}},
        {"chained products", {scores, "r = softmax(s / 8) @ c"}, {1, 257, 256, 35, 35}, {bf16}},
        {"chained products",
         {scores, "r = softmax(f32(s) / 8) @ f32(c)"},
         {2, 192, 180, 16, 16},
         {bf16}},
        {"chained products, split", {scores, "r = softmax(s / 8) @ c"}, {1, 32, 2100, 16, 8}},
    };
    return all;
}

/// The first three are longer than a block along one side each.
const std::vector<Example>& packed_examples() {
    static const std::vector<Example> all{
        {"packed products", {scores, "r = s"}, {2, 205, 19, 17, 1}, {f32, f64}},
        {"packed products", {"r = a @ c"}, {1, 7, 20, 20, 270}, {bf16, f64}},
        {"packed products", {scores, "r = relu(s + c[:, None, :, 0])"}, {2, 13, 33, 275, 1}, {f32}},
        {"packed products", {"r = transpose(a[0]) @ b[0] / 3"}, {1, 40, 40, 37, 1}, {f32}},
        {"packed products", {"r = silu(a @ c) * (a @ flip(c, axis=2))"}, {2, 9, 32, 32, 32}, {f32}},
        {"packed products",
         {scores, "r = s"},
         {3, 20, 20, 20, 1},
         {f32},
         {reversed, misaligned},
         true},
        {"packed products", {"r = a[0][i64(b[0, :, 0]) % 5] @ c[0]"}, {1, 5, 24, 24, 40}, {f32}},
        {"packed products", {patches, convolution}, {9, 11, 16, 8, 1}, {f32}},
        {"packed products",
         {"r = sum((a[:, :, None] - b[:, None]) ** 2, axis=-1)"},
         {2, 30, 41, 150, 1},
         {f32}},
        {"packed pairs",
         {"r = argmin(sum((b[:, None] - a[:, :, None]) ** 2, axis=-1), axis=-1)"},
         {2, 70, 201, 19, 1},
         {f32, f64}},
        {"packed pairs",
         {scores, "r = sum(tanh(s / 16), axis=-1) + max(s, axis=-1)"},
         {1, 37, 200, 130, 1},
         {f32}},
        {"packed pairs", {scores, "r = softmax(s / 8) @ c"}, {2, 37, 250, 19, 21}, {f16, f32, f64}},
        {"packed pairs", {scores, "r = softmax(s / 8) @ c"}, {1, 20, 130, 140, 200}, {f32}},
        {"packed pairs", {scores, "r = softmax(s / 8) @ c"}, {4, 50, 50, 17, 9}, {f32}, {}, true},
        {"packed pairs",
         {scores, positions, "r = softmax(where(j >= 4 * i, s / 8, -inf)) @ c"},
         {1, 60, 260, 20, 24},
         {f32}},
        {"packed pairs",
         {scores, "e = exp(s / 64)", "r = (e @ c) / sum(e, axis=-1, keepdims=true)"},
         {2, 33, 130, 48, 20},
         {f32},
         {transposed, transposed, transposed}},
        {"packed products, split", {scores, "r = s + 1"}, {2, 5, 9, 4100, 1}, {f32, f64}},
    };
    return all;
}

struct Gpu {
    int architecture;
    int threads_per_block;
    int processors;
};

void check(const Example& example, ir::DType type, Gpu gpu) {
    Trial trial{1, example.sizes, {}, {example.statements}, false};
    for (const std::vector<int>& axes : {std::vector{0, 1, 3}, {0, 2, 3}, {0, 2, 4}})
        trial.inputs.push_back(
            {type, axes, example.layouts.at(trial.inputs.size()), example.has_special_values});
    const auto device = open_device({.adjust_limits = [&](plan::DeviceLimits& limits) {
        limits.architecture = std::min(gpu.architecture, limits.architecture);
        limits.most_shared_bytes = std::min(limits.most_shared_bytes,
                                            plan::limits_of(limits.architecture).most_shared_bytes);
        limits.threads_per_block = gpu.threads_per_block;
        limits.processors = gpu.processors;
    }});
    if (device_kind() == "simulator")
        simulator::settings().threads_per_block = gpu.threads_per_block;
    // The same plan must not serve more rows unless it can.
    Index more_rows = example.sizes;
    more_rows[1] += 1;
    Coverage coverage;
    const auto fault =
        find_fault(trial,
                   is_half(type) && gpu.architecture < 90 ? std::vector<Index>{}
                                                          : std::vector<Index>{more_rows},
                   device, coverage);
    INFO(fmt::format("{} of {} {} on sm_{}", example.statements, name_of(type), trial.sizes,
                     gpu.architecture));
    CHECK_MESSAGE(!fault, fault.value_or(""));
    CHECK(coverage.undecided * 2 < coverage.elements);
    CHECK_MESSAGE(coverage.schedules.contains(example.schedule),
                  fmt::format("{}", coverage.schedules));
}

/// Halves have a unit for each architecture, and `f32` has one with fast `f64` and one without. The
/// other types are tried with small blocks alone.
void check_all(const std::vector<Example>& examples) {
    if (device_kind() == "cpu") {
        report_skipped("tiles in shared memory need a GPU or the simulator");
        return;
    }
    for_each_trial(examples.size(), [&](std::size_t i) {
        const Example& example = examples[i];
        const int processors = std::string_view(example.schedule).ends_with("split") ? 4 : 1;
        for (const ir::DType type : example.types) {
            check(example, type, {80, 64, processors});
            if (is_half(type)) check(example, type, {90, 256, processors});
            if (type == f32) check(example, type, {86, 64, processors});
            if (type == f16) check(example, type, {75, 128, processors});
        }
    });
}

TEST_CASE("products of tiles are right") { check_all(plain_examples()); }

TEST_CASE("small products are right on many multiprocessors") {
    if (device_kind() == "cpu") {
        report_skipped("only a GPU spreads them out");
        return;
    }
    const std::vector<Example> examples{
        {"few pairs", {scores, "r = tanh(s)"}, {2, 33, 9, 70, 1}},
        {"few pairs", {"r = a @ c"}, {1, 50, 32, 32, 64}},
        {"few pairs", {"r = transpose(a[0]) @ b[0]"}, {1, 700, 700, 13, 1}},
        {"tiled products", {"r = a @ c"}, {1, 130, 72, 72, 136}},
        {"tiled products", {"r = transpose(a[0]) @ b[0]"}, {1, 200, 200, 69, 1}},
    };
    for (const Example& example : examples) {
        for (const ir::DType type : example.types) check(example, type, {90, 256, 132});
    }
}

TEST_CASE("packed products are right") {
    if (device_kind() != "cpu") {
        report_skipped("only the CPU packs its products");
        return;
    }
    for (const Example& example : packed_examples()) {
        for (const ir::DType type : example.types) check(example, type, {90, 256, 3});
    }
}

TEST_CASE("folds over products of tiles are right") { check_all(folded_examples()); }

}  // namespace
}  // namespace gk::test
