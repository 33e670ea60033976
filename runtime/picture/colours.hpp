// The colours of data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gk::picture {

using Colour = std::array<std::uint8_t, 3>;

inline constexpr Colour paper{255, 255, 255};

/// From dark blue at 0, through green, to yellow at 1.
Colour colour_on_scale(double place);
/// They repeat after ten.
Colour colour_of_series(std::size_t index);

}  // namespace gk::picture
