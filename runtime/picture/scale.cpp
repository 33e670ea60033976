#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/picture/figure.hpp"

namespace gk::picture {

Scale Scale::covering(double least, double greatest) {
    if (least > greatest) return {};
    if (least < greatest) return {least, greatest};
    const double margin = least == 0 ? 1 : std::abs(least) / 8;
    return {least - margin, greatest + margin};
}

std::vector<Tick> Scale::ticks(int most) const {
    const auto [low, high] = std::minmax(start, end);
    const double least_step = (high / 2 - low / 2) / std::max(most - 1, 1) * 2;
    double step = std::pow(10, std::floor(std::log10(least_step)));
    step *= least_step <= step ? 1 : least_step <= 2 * step ? 2 : least_step <= 5 * step ? 5 : 10;
    std::vector<Tick> found;
    if (!std::isnormal(step)) return found;
    const int digits =
        std::clamp(static_cast<int>(std::log10(std::max(-low, high) / step)) + 2, 6, 17);
    for (int i = 0; i < most; ++i) {
        const double value = (std::ceil(low / step - 1e-9) + i) * step + 0.0;
        if (value <= high + step * 1e-9)
            found.push_back(
                {std::clamp(place_of(value), 0.0, 1.0), fmt::format("{:.{}g}", value, digits)});
    }
    return found;
}

Colour colour_on_scale(double place) {
    constexpr std::array<Colour, 5> stops{
        {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
    const double along = std::clamp(place, 0.0, 1.0) * (stops.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(along), stops.size() - 2);
    Colour colour{};
    for (std::size_t i = 0; i < colour.size(); ++i)
        colour[i] = std::lround(std::lerp(stops[below][i], stops[below + 1][i], along - below));
    return colour;
}

Colour Figure::colour_at(int row, int column) const {
    constexpr Colour white{255, 255, 255};
    const std::size_t cell = row * size.width + column;
    if (kind == Kind::plot) return cells[cell] != 0 ? Colour{0, 114, 178} : white;
    if (kind == Kind::matrix)
        return std::isnan(cells[cell]) ? white : colour_on_scale(values.place_of(cells[cell]));
    Colour colour = white;
    for (std::size_t i = 0; i < colour.size(); ++i) {
        if (!std::isnan(cells[3 * cell + i]))
            colour[i] = std::lround(255 * std::clamp(cells[3 * cell + i], 0.0, 1.0));
    }
    return colour;
}

}  // namespace gk::picture
