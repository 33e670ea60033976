// Programs that reach each CUDA schedule on a small GPU, at sizes that leave ragged ends.
#include <doctest/doctest.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <numeric>

#include "compiler/plan/schedule/scheduler.hpp"
#include "tests/device/trial.hpp"
#include "tests/support/devices.hpp"

namespace gk::test {
namespace {

using enum ir::DType;

struct Example {
    const char* expression;
    Index sizes;
    Layout layout = Layout::dense;  ///< of `b`
};

const std::vector<Example>& examples() {
    static const std::vector<Example> all{
        {"a + b", {1003}},
        {"a + b", {1003}, Layout::misaligned},
        {"a + b", {36, 72}, Layout::transposed},
        {"a[2:, 1:] + a[1:-1, :-1] * a[:-2, 1:]", {21, 133}},
        {"bincount(u8(a), 16)", {3001}},
        {"bincount(keys(a, 9000) ** 2 // 9000, 9000, i32(b))", {40'001}},
        {"sum(a, offsets=cuts(a, 300))", {9001}},
        {"argmax(a, offsets=cuts(a, 40))", {700, 3}},
        {"sum(a, offsets=cuts(a, 40))", {301, 37}},
        {"sum(a)", {20}},
        {"max(b - 50)", {9001}},
        {"var(a)", {9001}},
        {"sum(a, axis=0)", {9001, 40}},
        {"sum(a)", {300'001}},
        {"argmax(a, axis=1)", {37, 40}},
        {"sum(a, axis=1)", {9, 500}},
        {"sum(a, axis=1)", {9, 2500}},
        {"min(a + 50, axis=0)", {30, 200}},
        {"sum(a, axis=0)", {3001, 5}},
        {"sum(concat([a, a], axis=2), axis=0)", {31, 2, 5}},
        {"softmax(a)", {9, 1500}},
        {"softmax(a)", {301, 3}},
        {"softmax(a)", {70, 17}},
        {"cumsum(i32(a), axis=1)", {9, 1501}},
        {"cumsum(a, axis=1)", {9, 1501}},
        {"cumsum(a, axis=1)", {9, 5001}},
        {"cumsum(i32(a), axis=1)", {2, 9001}},
        {"cumsum(i32(a), axis=0)", {2001, 36}},
        {"softmax(a, axis=0)", {2000, 9}},
        {"logsumexp(a, axis=1)[:, None] - a", {2, 20000}},
        {"a - mean(a, axis=1, keepdims=true)", {2, 20000}},
        {"var(a, axis=0)", {500, 33}},
        {"softmax(a)", {3, 5003}},
        {"softmax(a)", {2, 40000}},
        {"softmax(a)", {1, 40000}},
        {"log_softmax(a)", {3, 20001}},
        {"a == max(a, axis=1, keepdims=true)", {5, 40000}},
        {"f64(a) == max(f64(a), axis=1, keepdims=true)", {5, 40000}},
        {"max(a, axis=[0, 2], keepdims=true) - a", {90, 5, 444}},
        {"softmax(a, axis=0)", {100, 200}},
        {"cumsum(i32(a), axis=1)", {9, 2500}},
        {"cumsum(i32(a))", {9001}},
        {"cumsum(i32(a), axis=0)", {3001, 5}},
        {"argmax(cumsum(i32(a), axis=1) * i32(b), axis=1)", {9, 1501}},
        {"sum(cummax(a, axis=1) - a, axis=1)", {70, 17}},
        {"min(cumsum(i32(a), axis=0), axis=0)", {301, 136}},
        {"sum(windows(windows(a, 3, axis=1), 3, axis=2) * b[0, :3, :3], axis=[3, 4])", {5, 13, 14}},
        {"max(windows(min(windows(a, 5, axis=1), axis=-1), 7, axis=0), axis=-1)", {41, 136}},
        {"sort(a)", {9, 100}},
        {"argsort(a)", {70'001}},
        {"top_k(a, 5)[1]", {2, 9001}},
        {"top_k(a, 300)[1]", {2, 9001}},
        {"top_k(floor(a / 4), 700, largest=false)", {40'001}},
        {"softmax(b)", {130, 140}, Layout::transposed},
        {"softmax(b)", {72, 1200}, Layout::transposed},
        {"layer_norm(a + b, a[0], a[1])", {3, 68, 64}, Layout::transposed},
        {"b - mean(b, axis=0)", {9, 68, 72}, Layout::transposed},
        {"cumsum(i32(b), axis=1) + i32(a)", {130, 140}, Layout::transposed},
        {"b[keys(a[:, 0], len(b))]", {130, 140}, Layout::transposed},
        {"b[(arange(len(a))[:, None] + i32(a)) % 130, (arange(len(a[0])) + i32(b)) % 130]",
         {130, 140}},
        {"a[2:, 2:] + a[:-2, :-2] * a[1:-1, 1:-1]", {72, 707}},
        {"roll(a, 1, axis=1) + roll(a, -2, axis=2) * a", {2, 140, 1001}},
        {"sum(windows(pad(a, [[0, 0], [3, 0]]), 4) * b[:, None, :4], axis=-1)", {12, 901}},
        {"b[2:, 2:] + b[:-2, :-2] * b[1:-1, 1:-1]", {132, 140}, Layout::transposed},
        {"layer_norm(where(uniform(shape(a), seed=1) < 0.5, a, b), a[0], b[0])", {9, 1501}},
        {"top_k(b, 5)[1]", {130, 140}, Layout::transposed},
        {"max(windows(b, (3, 3)), axis=[2, 3])", {130, 140}, Layout::transposed},
        {"top_k(b, 40)", {11, 9001}, Layout::transposed},
        {"sort(b)", {130, 140}, Layout::transposed},
        {"softmax(b)", {33, 9001}, Layout::transposed},
        {"stack([b, a, b], axis=-1) * 2", {132, 140}, Layout::transposed},
        {"sum(relu(a[:, None] - b) / (abs(b) + 1), axis=1)", {700}},
        {"std(windows(log(abs(a) + 1), 20), axis=-1)", {20, 300}},
        {"relu(a @ transpose(b)) @ b", {260, 13}},
        {"recurrence(a / 64, b)", {9, 1501}},
        {"median(a)", {9001}},
        {"sum(abs(a[:, None] - b), axis=1)", {31}},
        {"transpose(a) @ b", {37, 5}},
        {"a[:5] @ transpose(b[:5])", {9, 37}},
        {"a @ transpose(b)", {70, 40}},
        {"a @ transpose(b)", {150, 18}},
        {"sum(abs(a[:, None] - b), axis=1)", {700}},
        {"sum(abs(a[:, None] - b[:90]), axis=1)", {9001}},
        {"sum(abs(a[:, None] - b), axis=-1)", {70, 40}},
        {"transpose(a) @ b", {700, 32}},
        {"transpose(a) @ b", {4200, 8}},
        {"max(a[:40] @ transpose(b), axis=1)", {700, 16}},
        {"relu(a @ transpose(b)) @ b", {150, 16}},
        {"relu(a[:32] @ transpose(b)) @ b", {1100, 16}},
        {"min(sum((a[:, None] - b[:45]) ** 2, axis=-1), axis=1)", {70, 37}},
        {"max(a @ transpose(b), axis=1)", {96, 48}, Layout::transposed},
        {"max(a[:20] @ transpose(b), axis=1)", {601, 33}},
        {"sum(sqrt(sum(abs(a[:, None] - 2 * b), axis=-1)), axis=1)", {41, 263}},
        {"min(sum((a[:, None] - b[:45]) ** 2, axis=-1), axis=1)", {130, 19}},
        {"a * sum(a * b, axis=1, keepdims=true); result = result, sum(result * b, axis=0)",
         {301, 256}},
        {"convolve(a, b[:70], 'valid')", {9001}},
        {"convolve(a, b[:21], 'same')", {9001}},
        {"sum(a, offsets=cuts(a, 40))", {301, 200}},
        {"top_k(abs(a[:37, None] - b), 5)[1]", {700}},
        {"a; for _ in range(len(a) % 2 + 7) { result[1:-1, 1:] = maximum(result[2:, 1:], "
         "result[:-2, :-1]) - roll(result, 1, axis=2)[1:-1, 1:] }",
         {40, 64, 112}},
        {"searchsorted(sort(b[:100]), a)", {9001}},
        {"logsumexp(a, axis=1)", {20, 509}},
        {"a; for _ in range(len(a) % 2 + 9) { result = (roll(result, 1, axis=0) + roll(result, -1, "
         "axis=1)) / 2 }",
         {1500, 150}},
    };
    return all;
}

/// The schedules that it reaches.
std::set<std::string> check(const Example& example, ir::DType type, int architecture) {
    std::vector<int> axes(example.sizes.size());
    std::iota(axes.begin(), axes.end(), 0);
    Trial trial{1,
                example.sizes,
                {{type, axes}, {type, axes, example.layout}},
                {{std::string("result = ") + example.expression}}};
    // The same plan must not serve a longer or a misaligned row unless it can.
    std::vector<Index> others{example.sizes, example.sizes};
    others[0].back() += 1;
    others[1].back() = 2 * example.sizes.back() + 8;
    const auto device = open_device({.adjust_limits = [&](plan::DeviceLimits& limits) {
        shrink(limits);
        if (architecture >= 90) return;
        limits.architecture = architecture;
        limits.blocks_per_cluster = 1;
    }});
    Coverage coverage;
    if (const auto fault = find_fault(trial, others, device, coverage))
        FAIL_CHECK(
            fmt::format("{} of {} {}: {}", example.expression, name_of(type), trial.sizes, *fault));
    return coverage.schedules;
}

std::set<std::string> schedules_reached(int architecture) {
    std::vector<std::set<std::string>> each(examples().size());
    for_each_trial(each.size(), [&](std::size_t i) {
        each[i] = check(examples()[i], f32, architecture);
        if (architecture >= 90) each[i].merge(check(examples()[i], bf16, architecture));
    });
    std::set<std::string> all;
    for (std::set<std::string>& own : each) all.merge(own);
    return all;
}

TEST_CASE("every schedule is reached, and is right") {
    const std::set<std::string> reached = schedules_reached(90);
    const bool on_cpu = device_kind() == "cpu";
    const std::set<std::string_view> names =
        plan::layout_names(on_cpu ? plan::DeviceLimits::Kind::cpu : plan::DeviceLimits::Kind::cuda);
    for (const std::string_view name : names)
        CHECK_MESSAGE(reached.contains(std::string(name)), name);
    for (const std::string& name : reached) {
        const std::size_t variant = std::min(name.find(", staged"), name.find(", realigned"));
        CHECK_MESSAGE(names.contains(name.substr(0, variant)), name);
    }
    if (on_cpu) return;
    CHECK(!schedules_reached(75).contains("a cluster a row"));
}

}  // namespace
}  // namespace gk::test
