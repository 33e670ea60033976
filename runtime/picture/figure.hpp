// What `plot` and `show` draw, already reduced to the cells of the picture, and its two forms.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "runtime/io/host_array.hpp"

namespace gk::picture {

struct Size {
    int width = 0;
    int height = 0;
};

/// The most cells that each form has room for.
inline constexpr Size png_room{720, 480};
inline constexpr Size terminal_plot_room{128, 56};
inline constexpr Size terminal_image_room{64, 48};

struct Tick {
    double place;  ///< from 0 at the scale's start to 1 at its end
    std::string label;
};

struct Scale {
    double start = 0;
    double end = 1;

    /// Of these finite bounds, or around them if they are equal, or from 0 to 1 if there are none.
    static Scale covering(double least, double greatest);
    [[nodiscard]] double place_of(double value) const {
        return (value / 2 - start / 2) / (end / 2 - start / 2);
    }
    /// At round numbers, and at most that many.
    [[nodiscard]] std::vector<Tick> ticks(int most) const;
};

using Colour = std::array<std::uint8_t, 3>;

struct Figure {
    enum class Kind : std::uint8_t { plot, matrix, photograph };

    Kind kind = Kind::plot;
    Size size;
    /// By rows from the top. A plot's are 1 where it is drawn, a matrix's are its values, and a
    /// photograph has three from 0 to 1 for each.
    std::vector<double> cells;
    Scale across;  ///< from the left
    Scale down;    ///< from the top
    Scale values;  ///< of a matrix

    [[nodiscard]] Colour colour_at(int row, int column) const;
};

/// From dark blue at 0, through green, to yellow at 1.
Colour colour_on_scale(double place);

/// Lines for a terminal, without a last newline. With no colours, shades are characters.
std::string to_text(const Figure& figure, bool has_colours);
/// u8[height, width, 3]
io::HostArray to_pixels(const Figure& figure);

}  // namespace gk::picture
