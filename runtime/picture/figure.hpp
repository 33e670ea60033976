// What `plot` and `show` draw, already reduced to what the picture can show, and its three forms.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/io/host_array.hpp"
#include "runtime/picture/colours.hpp"
#include "runtime/picture/scale.hpp"

namespace gk::picture {

struct Size {
    int width = 0;
    int height = 0;
};

/// The most cells that each form has room for within its frame.
inline constexpr Size drawn_plot_room{640, 400};
inline constexpr Size drawn_image_room{720, 480};
inline constexpr Size terminal_plot_room{128, 56};
inline constexpr Size terminal_image_room{64, 48};

/// From the left and from the top.
struct Point {
    double x = 0;
    double y = 0;

    [[nodiscard]] bool is_gap() const { return std::isnan(x + y); }
};

enum class Style : std::uint8_t { line, points };

struct Series {
    std::string label;  ///< without one, it is not in the legend
    Style style = Style::line;
    /// From 0 to 1 within the frame. A gap breaks a line.
    std::vector<Point> points;
};

/// Users' text, which may be any bytes. Each may be empty.
struct Captions {
    std::string title;
    std::string across;
    std::string down;
};

struct Figure {
    enum class Kind : std::uint8_t { plot, matrix, photograph };

    Kind kind = Kind::plot;
    Size size;
    Scale across;  ///< from the left
    Scale down;    ///< from the top
    Captions captions;
    std::vector<Series> series;  ///< of a plot
    /// By rows from the top. A matrix's are its values, and a photograph has three from 0 to 1 for
    /// each.
    std::vector<double> cells;
    Scale values;  ///< of a matrix

    /// Of a matrix or a photograph.
    [[nodiscard]] Colour colour_at(int row, int column) const;
};

/// Lines for a terminal, without a last newline. With no colours, shades are characters.
std::string to_text(const Figure& figure, bool has_colours);
/// u8[height, width, 3]
io::HostArray to_pixels(const Figure& figure);
/// A document that refers to no other file, and to no font for the letters that gk's own has.
std::string to_svg(const Figure& figure);

}  // namespace gk::picture
