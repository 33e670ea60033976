#include "runtime/session/sampler.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace gk::runtime {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_sampler();

namespace {

using dsl::ErrorKind;
using picture::Figure;

/// More points than this lie so close that lines between them would add little.
constexpr std::int64_t max_joined_points = 1 << 18;

Value real(double number) { return Value::number(ir::Scalar::of_float(number)); }
Value integer(std::int64_t number) { return Value::number(ir::Scalar::of_int(number)); }

void join_points(Figure& figure, std::span<const double> columns, std::span<const double> rows) {
    for (std::size_t i = 1; i < rows.size(); ++i) {
        if (std::isnan(columns[i - 1] + columns[i] + rows[i - 1] + rows[i])) continue;
        const int steps = static_cast<int>(
            std::max(std::abs(columns[i] - columns[i - 1]), std::abs(rows[i] - rows[i - 1])));
        for (int step = 1; step < steps; ++step) {
            const auto between = [&](std::span<const double> ends) {
                return std::lround(
                    std::lerp(ends[i - 1], ends[i], static_cast<double>(step) / steps));
            };
            figure.cells[between(rows) * figure.size.width + between(columns)] = 1;
        }
    }
}

/// Single pixels would be hard to see.
void thicken(Figure& figure) {
    const std::size_t width = figure.size.width;
    for (std::size_t cell = figure.cells.size(); cell-- > 0;) {
        if (cell % width > 0 && figure.cells[cell - 1] != 0) figure.cells[cell] = 1;
    }
    for (std::size_t cell = figure.cells.size(); cell-- > width;)
        figure.cells[cell] = std::max(figure.cells[cell], figure.cells[cell - width]);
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

picture::Scale Sampler::scale_of(const Value& array) {
    const std::vector<double> bounds = numbers(call("finite_bounds", {array}));
    return picture::Scale::covering(bounds[0], bounds[1]);
}

Figure Sampler::plot(const Value& first, const std::optional<Value>& second, picture::Size room) {
    const Value& y = second ? *second : first;
    for (const Value* vector : {&first, &y}) {
        if (!vector->is_numeric() || vector->description.rank != 1)
            dsl::fail(ErrorKind::rank, blame_,
                      fmt::format("'plot' takes vectors, not {}", to_string(vector->description)),
                      "show(x) draws a matrix");
    }
    if (y.size() == 0 || first.size() != y.size())
        dsl::fail(ErrorKind::shape, blame_,
                  y.size() == 0
                      ? "there is nothing to plot"
                      : fmt::format("x has {} elements, and y has {}", first.size(), y.size()));
    const Value x = second ? first : call("positions", {y});
    Figure figure{.size = room, .across = scale_of(x), .down = scale_of(y)};
    std::swap(figure.down.start, figure.down.end);
    const std::vector arguments{x,
                                y,
                                real(figure.across.start),
                                real(figure.across.end),
                                real(figure.down.start),
                                real(figure.down.end),
                                integer(room.width),
                                integer(room.height)};
    figure.cells = numbers(call("marked_cells", arguments));
    if (y.size() <= max_joined_points) {
        const std::vector<double> points = numbers(call("curve", arguments));
        join_points(figure, std::span(points).first(points.size() / 2),
                    std::span(points).last(points.size() / 2));
    }
    if (room.width == picture::png_room.width) thicken(figure);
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
    Figure figure{sizes[2] == 3 ? Figure::Kind::photograph : Figure::Kind::matrix,
                  {cells(shape[1], room.width), cells(shape[0], room.height)},
                  {},
                  {-0.5, shape[1] - 0.5},
                  {-0.5, shape[0] - 0.5},
                  scale_of(image)};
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
