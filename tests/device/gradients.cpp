// Gradients on the device, against finite differences of the reference evaluator in f64.
#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cmath>

#include "dsl/diagnostic.hpp"
#include "tests/device/generator.hpp"
#include "tests/reference/evaluator.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using reference::Tensor;

constexpr const char* differences = R"(
kernel slopes(f, a, b, c) { return grad(sum(f(a, b, c)), a, b, c) }
kernel curvature(f, a, b, c) { return grad(sum(slopes(f, a, b, c)[0]), a) }
b, c = f64([0.7, 1.9, 0.2]), f64([1.1, -0.4, 3.0])
h = 1e-5
by_a, by_b, by_c = slopes(f, a, b, c)
assert(isfinite(by_a) and isfinite(by_b))
assert_close(by_a, (f(a + h, b, c) - f(a - h, b, c)) / (2 * h), rtol=1e-6, atol=1e-8)
assert_close(by_b, (f(a, b + h, c) - f(a, b - h, c)) / (2 * h), rtol=1e-6, atol=1e-8)
assert_close(by_c, (f(a, b, c + h) - f(a, b, c - h)) / (2 * h), rtol=1e-6, atol=1e-8)
assert_close(curvature(f, a, b, c), (slopes(f, a + h, b, c)[0] - slopes(f, a - h, b, c)[0]) / (2 * h), rtol=1e-6, atol=1e-7)
)";

TEST_CASE("each operation on floats has its first and second derivatives") {
    const std::map<std::string_view, std::string> spellings{
        {"add", "a + b"},    {"subtract", "a - b"},      {"multiply", "a * b"},
        {"divide", "a / b"}, {"floor_divide", "a // b"}, {"modulo", "a % b"},
        {"negate", "-a"}};
    const auto device = open_device();
    for (const ir::OpInfo& op : ir::all_ops()) {
        using enum ir::TypeRule;
        const bool gives_floats = op.rule == arithmetic || op.rule == ordering ||
                                  op.rule == floating || op.rule == rounding;
        CAPTURE(op.name);
        REQUIRE(gives_floats == !op.derivatives.empty());
        if (!gives_floats || device_kind() == "simulator") continue;
        const std::string call =
            spellings.contains(op.name)
                ? spellings.at(op.name)
                : fmt::format("{}({:.{}})", op.name, "a, b, c", 3 * op.arity - 2);
        const bool is_positive = (op.name.starts_with("log") && op.name != "log1p") ||
                                 op.name.ends_with("sqrt") || op.name == "pow";
        const char* const points = op.name == "acosh" ? "1.3, 2.6, 9.1"
                                   : is_positive      ? "0.3, 0.85, 4.3"
                                                      : "0.3, 0.85, -0.55";
        CHECK_NOTHROW(printed_by(fmt::format("fn f(a, b, c) {{ return {} }}; a = f64([{}]){}", call,
                                             points, differences),
                                 device));
    }
}

/// Adds to the trial's first program a weighted sum of its result, or that sum's gradients.
Trial with_loss(Trial trial, bool gives_gradients) {
    std::vector<std::string>& statements = trial.programs[0];
    const std::string last = statements.back().substr(0, statements.back().find(" ="));
    statements.push_back(fmt::format(
        "loss = sum(f64({0}) * f64(bits_at(1, reshape(arange(size({0})), shape({0}))) % 7 + 1))",
        last));
    if (gives_gradients) statements.emplace_back("gradients = grad(loss, a, b, c)");
    return trial;
}

/// The loss's slope along a direction, unless it has a kink there or is not finite.
std::optional<double> slope_along(const ir::Program& loss, const std::vector<Tensor>& point,
                                  const std::vector<Tensor>& direction) {
    const auto at = [&](double distance) {
        std::vector<Tensor> moved = point;
        for (std::size_t input = 0; input < moved.size(); ++input) {
            for (std::size_t i = 0; i < moved[input].elements.size(); ++i)
                moved[input].elements[i].value =
                    ir::Scalar::of_float(point[input].elements[i].number() +
                                         distance * direction[input].elements[i].number());
        }
        const reference::Element value = reference::run(loss, moved)[0].elements[0];
        return value.is_known() && value.radius < 1e-11 ? value.number() : std::nan("");
    };
    constexpr double step = 1e-6;
    const double right = (at(step) - at(0)) / step;
    const double left = (at(0) - at(-step)) / step;
    return std::abs(right - left) < 1e-3 * (1 + std::abs(right)) ? std::optional((right + left) / 2)
                                                                 : std::nullopt;
}

TEST_CASE("random gradients agree with finite differences") {
    const std::int64_t wanted = setting("GK_TEST_PROGRAMS", 200) / 5;
    const auto device = open_device();
    Coverage coverage;
    std::int64_t passed = 0;
    for (std::uint64_t seed = setting("GK_TEST_SEED", 1); passed < wanted; ++seed) {
        const Trial trial = random_differentiable_trial(seed);
        Trial other = trial;
        other.seed = seed + 1;
        const std::vector<Tensor> direction = other.arguments();
        Trial backward = with_loss(trial, true);
        INFO("seed ", seed, "\n", backward.source().substr(backward.source().find("kernel f")));
        try {
            const std::optional<double> slope =
                slope_along(with_loss(trial, false).checked(), trial.arguments(), direction);
            if (!slope || *slope == 0) continue;
            const std::vector<Tensor> gradients =
                reference::run(backward.checked(), trial.arguments());
            double product = 0;
            double magnitude = 1;
            for (std::size_t input = 0; input < gradients.size(); ++input) {
                REQUIRE(gradients[input].shape == direction[input].shape);
                for (std::size_t i = 0; i < gradients[input].elements.size(); ++i) {
                    reference::require(gradients[input].elements[i].is_known(),
                                       "too close to call");
                    const double term = gradients[input].elements[i].number() *
                                        direction[input].elements[i].number();
                    product += term;
                    magnitude += std::abs(term);
                }
            }
            CHECK(std::abs(product - *slope) <= 2e-5 * magnitude);
            CHECK(find_fault(backward, {}, device, coverage).value_or("").empty());
            ++passed;
        } catch (const reference::NoAnswer&) {
            continue;
        } catch (const dsl::ScriptError& error) {
            // The program may have made an f32 of integers, which cannot be cast to f64.
            CHECK_MESSAGE(contains(error.what(), "only by default"), std::string(error.what()));
        }
    }
    MESSAGE(passed, " gradients on the ", device_kind(), " device");
}

}  // namespace
}  // namespace gk::test
