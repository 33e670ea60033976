#include "runtime/picture/colours.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/picture/figure.hpp"

namespace gk::picture {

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

Colour colour_of_series(std::size_t index) {
    // The first six are Okabe and Ito's, which the colour-blind can tell apart.
    constexpr std::array<Colour, 10> colours{{{0, 114, 178},
                                              {213, 94, 0},
                                              {0, 158, 115},
                                              {204, 121, 167},
                                              {230, 159, 0},
                                              {86, 180, 233},
                                              {110, 60, 160},
                                              {120, 120, 120},
                                              {130, 80, 40},
                                              {160, 170, 30}}};
    return colours[index % colours.size()];
}

Colour Figure::colour_at(int row, int column) const {
    const std::size_t cell = row * size.width + column;
    if (kind == Kind::matrix)
        return std::isnan(cells[cell]) ? paper : colour_on_scale(values.place_of(cells[cell]));
    Colour colour = paper;
    for (std::size_t i = 0; i < colour.size(); ++i) {
        if (!std::isnan(cells[3 * cell + i]))
            colour[i] = std::lround(255 * std::clamp(cells[3 * cell + i], 0.0, 1.0));
    }
    return colour;
}

}  // namespace gk::picture
