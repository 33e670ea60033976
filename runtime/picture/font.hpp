// DejaVu Sans, which is compiled in, so that a picture is the same on every machine.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/picture/figure.hpp"

namespace gk::picture {

/// One step along an outline. A curve is quadratic, and each `move` closes the contour before it.
struct Step {
    enum class Kind : std::uint8_t { move, line, curve };

    Kind kind = Kind::move;
    Point to;
    Point control;  ///< of a curve
};

/// How far digits and capitals stand above the baseline, as a share of the font's size.
inline constexpr double capital_height = 0.73;

// Letters are set from left to right. `size` is in pixels, as are the results.

double width_of(std::u32string_view letters, double size);
/// From the left end of the baseline. A letter that the font lacks is an empty box.
std::vector<Step> outline_of(std::u32string_view letters, double size);
bool font_has(std::u32string_view letters);

}  // namespace gk::picture
