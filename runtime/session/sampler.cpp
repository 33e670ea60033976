#include "runtime/session/sampler.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace gk::runtime {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_sampler();

namespace {

using dsl::ErrorKind;
using picture::Figure;
using picture::Point;
using picture::Scale;
using picture::Style;

/// Up to this many points of a series come to the host as they are.
constexpr std::int64_t max_exact_points = 1 << 13;
/// A line of more than this, after it has been reduced, would take long to draw.
constexpr std::int64_t max_joined_points = 1 << 18;
/// A long line is reduced to cells this many times finer than the picture's.
constexpr int line_fineness = 4;
/// On each side of a plot's data, as a share of its extent.
constexpr double plot_margin = 0.05;

constexpr Point gap{std::numeric_limits<double>::quiet_NaN()};

Value real(double number) { return Value::number(ir::Scalar::of_float(number)); }
Value integer(std::int64_t number) { return Value::number(ir::Scalar::of_int(number)); }

Value is_log(Scale::Kind kind) {
    return Value::number(ir::Scalar::of_bool(kind == Scale::Kind::log));
}

Value value_of(const Scale& scale) {
    return Value::tuple({real(scale.start), real(scale.end), is_log(scale.kind)});
}

std::vector<Point> pairs_of(std::span<const double> numbers) {
    std::vector<Point> points;
    for (std::size_t i = 0; i < numbers.size(); i += 2)
        points.push_back({numbers[i], numbers[i + 1]});
    return points;
}

std::vector<Point> centres_of_marked(std::span<const double> cells, picture::Size size) {
    std::vector<Point> points;
    for (int row = 0; row < size.height; ++row) {
        for (int column = 0; column < size.width; ++column) {
            if (cells[row * size.width + column] != 0)
                points.push_back({(column + 0.5) / size.width, (row + 0.5) / size.height});
        }
    }
    return points;
}

/// To the precision of `f32`, which a column's extremes have.
bool is_between(double y, double one, double other) {
    constexpr double slack = std::numeric_limits<float>::epsilon();
    return std::min(one, other) - slack <= y && y <= std::max(one, other) + slack;
}

/// A line through each column's first, highest, lowest and last points covers the same cells as one
/// through them all. `extremes` is what `column_extremes` gives.
std::vector<Point> line_through(std::span<const double> extremes, bool runs_leftward) {
    constexpr std::size_t parts = 6;
    const std::size_t columns = extremes.size() / parts;
    std::vector<Point> points;
    // A point within a column that is on the way to the next would only make a stair.
    bool may_drop_last = false;
    const auto extend = [&](Point point, bool is_within_column) {
        if (may_drop_last && is_between(points.back().y, points[points.size() - 2].y, point.y))
            points.pop_back();
        points.push_back(point);
        may_drop_last = is_within_column;
    };
    double next = 0;
    for (std::size_t i = 0; i < columns; ++i) {
        const std::size_t column = runs_leftward ? columns - 1 - i : i;
        const std::span<const double> own = extremes.subspan(column * parts, parts);
        const double first = own[0];
        const double last = own[1];
        if (first > last) continue;
        if (first != std::exchange(next, last + 1)) {
            points.push_back(gap);
            may_drop_last = false;
        }
        extend({(column + (runs_leftward ? 1.0 : 0.0)) / columns, own[2]}, false);
        if (first == last) continue;
        const bool descends = own[2] < own[3];
        for (const double y : {own[descends ? 4 : 5], own[descends ? 5 : 4], own[3]})
            extend({(column + 0.5) / columns, y}, true);
    }
    return points;
}

}  // namespace

Sampler::Sampler(const Executor& executor, dsl::Span blame)
    : session_(executor, {}), blame_(std::move(blame)) {
    session_.define(dsl::make_source("sampler.gk", std::string(embedded_sampler()[0].second)));
}

Value Sampler::call(std::string_view kernel, std::vector<Value> arguments) {
    std::vector<std::pair<std::string, Value>> by_position;
    for (Value& argument : arguments) {
        argument.description.stray = {};
        by_position.emplace_back("", argument);
    }
    return session_.prepare(kernel, by_position)(arguments);
}

std::vector<double> Sampler::numbers(const Value& array) {
    std::vector<double> all(array.size());
    session_.executor().download(array.slots[0], ir::DType::f64, 0, array.size(), all.data());
    return all;
}

Value Sampler::positions(const Value& vector) { return call("positions", {vector}); }

Value Sampler::column(const Value& matrix, std::int64_t index) {
    return call("column", {matrix, integer(index)});
}

picture::Series Sampler::reduce(const Curve& curve, Course course, const Figure& figure) {
    const auto numbers_from = [&](std::string_view kernel, std::vector<std::int64_t> sizes) {
        std::vector arguments{curve.x, curve.y, value_of(figure.across), value_of(figure.down)};
        std::ranges::transform(sizes, std::back_inserter(arguments), integer);
        return numbers(call(kernel, std::move(arguments)));
    };
    const bool turns = course.rises && course.falls;
    const Style style = curve.style.value_or(turns ? Style::points : Style::line);
    if (curve.y.size() <= max_exact_points)
        return {curve.label, style, pairs_of(numbers_from("each_point", {}))};

    const auto [width, height] = figure.size;
    if (style == Style::line && !turns && !course.has_nan) {
        return {
            curve.label, style,
            line_through(numbers_from("column_extremes", {line_fineness * width}), course.falls)};
    }
    if (style == Style::line) {
        std::vector<Point> points = pairs_of(numbers_from(
            "moves", {line_fineness * width, line_fineness * height, max_joined_points + 1}));
        if (std::ssize(points) <= max_joined_points) return {curve.label, style, std::move(points)};
        if (curve.style) {
            dsl::fail(ErrorKind::limit, blame_,
                      fmt::format("where x is not in order, a line can join {} separate points, "
                                  "and this has more",
                                  max_joined_points),
                      R"(draw fewer, as in x[::10] and y[::10], or write style="points")");
        }
    }
    return {curve.label, Style::points,
            centres_of_marked(numbers_from("marked_cells", {width, height}), figure.size)};
}

Figure Sampler::plot(std::span<const Curve> curves, Scale::Kind across, Scale::Kind down,
                     picture::Size room) {
    constexpr double far = std::numeric_limits<double>::infinity();
    Point least{far, far};
    Point greatest{-far, -far};
    std::vector<Course> courses;
    for (const Curve& curve : curves) {
        const std::vector<double> found =
            numbers(call("survey", {curve.x, curve.y, is_log(across), is_log(down)}));
        least = {std::min(least.x, found[0]), std::min(least.y, found[2])};
        greatest = {std::max(greatest.x, found[1]), std::max(greatest.y, found[3])};
        courses.push_back({found[4] != 0, found[5] != 0, found[6] != 0});
    }
    Figure figure{.size = room,
                  .across = Scale::covering(least.x, greatest.x, plot_margin, across),
                  .down = Scale::covering(least.y, greatest.y, plot_margin, down)};
    std::swap(figure.down.start, figure.down.end);
    for (std::size_t i = 0; i < curves.size(); ++i)
        figure.series.push_back(reduce(curves[i], courses[i], figure));
    return figure;
}

Figure Sampler::image(const Value& image, picture::Size room) {
    const std::vector<std::int64_t> shape =
        image.is_numeric() ? image.shape() : std::vector<std::int64_t>{};
    if (shape.size() < 2 || shape.size() > 3 || (shape.size() == 3 && shape[2] > 4) ||
        image.size() == 0) {
        dsl::fail(ErrorKind::shape, blame_,
                  fmt::format("'show' takes [height, width] or [height, width, channels] with up "
                              "to 4 channels, not {}",
                              shape),
                  "plot(y) draws a vector");
    }
    const double scale = std::min(static_cast<double>(room.height) / shape[0],
                                  static_cast<double>(room.width) / shape[1]);
    const Value small =
        call("shrunk",
             {image, integer(std::max(static_cast<std::int64_t>(1 / scale), std::int64_t{1}))});
    const std::vector<double> means = numbers(small);
    const std::vector<std::int64_t> sizes = small.shape();

    // A thin image is stretched until it can be seen.
    const auto cells = [&](std::int64_t size, int most) {
        return std::max(static_cast<int>(size * scale), most / 8);
    };
    const std::vector<double> bounds = numbers(call("finite_bounds", {image}));
    Figure figure{.kind = sizes[2] == 3 ? Figure::Kind::photograph : Figure::Kind::matrix,
                  .size = {cells(shape[1], room.width), cells(shape[0], room.height)},
                  .across = {-0.5, shape[1] - 0.5, Scale::Kind::positions},
                  .down = {-0.5, shape[0] - 0.5, Scale::Kind::positions},
                  .values = Scale::covering(bounds[0], bounds[1])};
    const ir::DType type = image.description.dtype;
    const double white =
        sizes[2] == 3 && is_integer(type) ? (type == ir::DType::u16 ? 65535 : 255) : 1;
    for (int row = 0; row < figure.size.height; ++row) {
        for (int column = 0; column < figure.size.width; ++column) {
            const std::int64_t pixel = row * sizes[0] / figure.size.height * sizes[1] +
                                       column * sizes[1] / figure.size.width;
            for (int channel = 0; channel < sizes[2]; ++channel)
                figure.cells.push_back(means[pixel * sizes[2] + channel] / white);
        }
    }
    return figure;
}

}  // namespace gk::runtime
