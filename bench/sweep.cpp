#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/bench.hpp"
#include "runtime/session/measure.hpp"

namespace gk::bench {
namespace {

using ir::DType;
using Shape = std::vector<std::int64_t>;

/// The largest cache of an H100. A softmax must read a longer row twice.
constexpr double chip_bytes = 50e6;
constexpr double sector_bytes = 32;

struct Point {
    std::string name;
    std::string source;  ///< of the kernel `f`
    Arguments arguments;
    double bytes_read = 0;
};

constexpr std::array types{DType::f32, DType::bf16, DType::u8};

std::int64_t elements_of_a_point(bool on_gpu) { return on_gpu ? 1 << 28 : 1 << 24; }

/// The points of one type, whose arrays lie in a buffer of twice `elements` and 64 more.
class Points {
public:
    Points(const Settings& settings, DType type, std::int64_t elements, std::uint64_t address)
        : settings_(settings), type_(type), elements_(elements), address_(address) {}

    std::vector<Point> list() && {
        add_reductions();
        add_elementwise();
        return std::move(points_);
    }

private:
    /// An array within the one buffer, which is dense unless strides are given.
    [[nodiscard]] runtime::Value view(const Shape& shape, std::int64_t first = 0,
                                      const Shape& strides = {}) const {
        ir::InputFacts facts = runtime::dense_facts(shape, address_ + first * size_of(type_));
        std::ranges::copy(strides, facts.strides.begin());
        return {check::Description::array(type_, static_cast<int>(shape.size())), {{facts}}};
    }

    void add(const std::string& label, const std::string& body,
             const std::vector<runtime::Value>& arrays, int reads = 1) {
        Point point{
            fmt::format("{} {}", name_of(type_), label),
            fmt::format("kernel f({}) {{ return {} }}", arrays.size() == 1 ? "x" : "x, y", body)};
        for (const runtime::Value& array : arrays) {
            point.arguments.emplace_back("", array);
            point.bytes_read += reads * bytes_of(array);
        }
        if (settings_.wants(point.name)) points_.push_back(std::move(point));
    }

    void add_along(const Shape& shape, std::size_t axis) {
        const runtime::Value x = view(shape);
        const double spacing = std::min(
            static_cast<double>(x.slots[0].facts.strides[axis] * size_of(type_)), sector_bytes);
        const bool is_too_long = spacing * static_cast<double>(shape[axis]) > chip_bytes;
        for (const std::string name : {"sum", "max", "argmax", "var", "softmax", "cumsum"}) {
            if (name == "softmax" && type_ == DType::u8) continue;
            add(fmt::format("{} [{}] axis={}", name, fmt::join(shape, ","), axis),
                fmt::format("{}(x, axis={})", name, axis), {x},
                name == "softmax" && is_too_long ? 2 : 1);
        }
    }

    void add_reductions() {
        std::vector<Shape> shapes;
        for (const std::int64_t m : {1, 2, 3, 5, 17, 32, 100, 1000, 1025, 4097, 50257, 1 << 20})
            shapes.push_back({elements_ / m, m});
        for (const std::int64_t n : {1, 3, 64}) shapes.push_back({n, elements_ / n});
        for (const Shape& shape : shapes) {
            add_along(shape, 0);
            add_along(shape, 1);
        }
        for (const Shape& last : {Shape{1000, 3}, Shape{64, 64}, Shape{5, 1025}})
            add_along({elements_ / last[0] / last[1], last[0], last[1]}, 1);
    }

    void add_elementwise() {
        const std::int64_t n = elements_;
        const std::int64_t side = std::int64_t{1}
                                  << (std::countr_zero(static_cast<std::uint64_t>(n)) / 2);
        const auto add_sum = [&](const std::string& label, const runtime::Value& x,
                                 const runtime::Value& y) { add("add " + label, "x + y", {x, y}); };
        add_sum("dense", view({n}), view({n}, n));
        add_sum("offset", view({n}, 1), view({n}, n + 3));
        add_sum("reversed", view({n}), view({n}, 2 * n - 1, {-1}));
        add_sum("transposed", view({side, side}), view({side, side}, n, {1, side}));
        add_sum("transposed, odd", view({side - 1, side - 3}),
                view({side - 1, side - 3}, n, {1, side - 1}));
        add_sum("a row", view({side, side}), view({side}, n));
        add_sum("a row, odd", view({side - 1, side - 3}), view({side - 3}, n));
        add_sum("a short row", view({n / 3, 3}), view({3}, n));
        add_sum("a column", view({side, side}), view({side, 1}, n));
        add_sum("a column, odd", view({side - 1, side - 3}), view({side - 1, 1}, n));
    }

    const Settings& settings_;
    DType type_;
    std::int64_t elements_;
    std::uint64_t address_;
    std::vector<Point> points_;
};

std::vector<DescribedCall> calls_of(const std::vector<Point>& points) {
    std::vector<DescribedCall> calls;
    for (const Point& point : points)
        calls.push_back(
            {point.name, dsl::make_source("<sweep>", point.source), "f", point.arguments});
    return calls;
}

class Sweep {
public:
    explicit Sweep(const Settings& settings)
        : settings_(settings),
          device_(device::open(settings.device, {std::make_shared<cache::ModuleCache>(
                                                    cache::Options::from_environment())})),
          session_(device_),
          elements_(elements_of_a_point(device_->limits().kind == plan::DeviceLimits::Kind::cuda)) {
    }

    void run() {
        const double copy_rate = runtime::copy_rate(session_.executor());
        fmt::print("name\tus\tof_copy_rate\n");
        for (const DType type : types) {
            memory_ = evaluate(session_, fmt::format("{}(uniform({}, seed=1) * 8)", name_of(type),
                                                     2 * elements_ + 64));
            points_ = Points(settings_, type, elements_, memory_.slots[0].facts.address).list();
            compile_side_by_side(*device_, calls_of(points_));
            for (const Point& point : points_) time(point, copy_rate);
        }
    }

private:
    void time(const Point& point, double copy_rate) {
        session_.define(dsl::make_source("<sweep>", point.source));
        runtime::Call call = session_.prepare("f", point.arguments);
        std::vector<runtime::Value> values;
        for (const auto& argument : point.arguments) values.push_back(argument.second);
        const double bytes = point.bytes_read + bytes_of(call(values));
        const double seconds =
            runtime::seconds_per_call(device_->stream(), [&] { call(values); }, 3);
        fmt::print("{}\t{:.1f}\t{:.3f}\n", point.name, seconds * 1e6, bytes / seconds / copy_rate);
        std::ignore = std::fflush(stdout);
    }

    const Settings& settings_;
    std::shared_ptr<device::Device> device_;
    runtime::Session session_;
    std::int64_t elements_;
    runtime::Value memory_;
    std::vector<Point> points_;
};

}  // namespace

std::vector<DescribedCall> described_sweep(const Settings& settings, bool on_gpu) {
    std::vector<DescribedCall> calls;
    for (const DType type : types)
        std::ranges::move(calls_of(Points(settings, type, elements_of_a_point(on_gpu), 0).list()),
                          std::back_inserter(calls));
    return calls;
}

void run_sweep(const Settings& settings) { Sweep(settings).run(); }

}  // namespace gk::bench
