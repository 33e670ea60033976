// A figure as marks on a page, from which both the PNG and the SVG are drawn. All is in pixels.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "runtime/picture/figure.hpp"

namespace gk::picture {

/// With round ends and joins. Gaps break it into pieces of at least two points.
struct Line {
    std::vector<Point> points;
    double width = 1;
    Colour colour{};
};

struct Dots {
    std::vector<Point> centres;
    double radius = 1;
    Colour colour{};
};

struct Text {
    std::u32string letters;
    Point start;  ///< of the baseline
    double size = 0;
    Colour colour{};
    bool runs_upward = false;
};

struct Image {
    Point corner;          ///< whole numbers
    io::HostArray pixels;  ///< u8[height, width, 3]
};

using Mark = std::variant<Line, Dots, Text, Image>;

struct Page {
    Size size;
    std::vector<Mark> marks;  ///< later ones cover earlier ones
};

/// The frame has the figure's size, and the page is as large as what stands around that needs.
Page lay_out(const Figure& figure);

}  // namespace gk::picture
