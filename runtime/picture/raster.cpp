// Draws a page's marks as pixels with smooth edges, through the Anti-Grain Geometry library.
#include <agg_conv_curve.h>
#include <agg_conv_stroke.h>
#include <agg_ellipse.h>
#include <agg_path_storage.h>
#include <agg_pixfmt_rgb.h>
#include <agg_rasterizer_scanline_aa.h>
#include <agg_renderer_base.h>
#include <agg_renderer_scanline.h>
#include <agg_scanline_p.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/picture/font.hpp"
#include "runtime/picture/layout.hpp"

namespace gk::picture {
namespace {

/// The library silently drops what lies beyond four million cells of one shape, so a long line is
/// drawn in parts. This many segments, each across the whole page, stay below that.
constexpr unsigned most_points_in_shape = 512;
/// Curves become straight pieces, as if they were drawn this many times as large.
constexpr double curve_fineness = 4;

class Canvas {
public:
    explicit Canvas(io::HostArray& pixels)
        : pixels_(pixels),
          rows_(reinterpret_cast<agg::int8u*>(pixels.bytes.data()), pixels.shape[1],
                pixels.shape[0], static_cast<int>(3 * pixels.shape[1])) {}

    void operator()(const Line& line) {
        agg::path_storage path;
        agg::conv_stroke stroke(path);
        stroke.width(line.width);
        stroke.line_cap(agg::round_cap);
        stroke.line_join(agg::round_join);
        stroke.inner_join(agg::inner_round);
        bool is_first = true;
        for (const Point& point : line.points) {
            if (std::exchange(is_first, point.is_gap())) {
                path.move_to(point.x, point.y);
            } else if (!point.is_gap()) {
                path.line_to(point.x, point.y);
                if (path.total_vertices() < most_points_in_shape) continue;
                fill(stroke, line.colour);
                path.remove_all();
                path.move_to(point.x, point.y);
            }
        }
        fill(stroke, line.colour);
    }

    void operator()(const Dots& dots) {
        for (const Point& centre : dots.centres) {
            agg::ellipse dot(centre.x, centre.y, dots.radius, dots.radius, 16);
            fill(dot, dots.colour);
        }
    }

    void operator()(const Text& text) {
        const auto placed = [&](Point point) {
            return text.runs_upward ? Point{text.start.x + point.y, text.start.y - point.x}
                                    : Point{text.start.x + point.x, text.start.y + point.y};
        };
        agg::path_storage path;
        for (const Step& step : outline_of(text.letters, text.size)) {
            const Point to = placed(step.to);
            const Point control = placed(step.control);
            switch (step.kind) {
                case Step::Kind::move: path.move_to(to.x, to.y); break;
                case Step::Kind::line: path.line_to(to.x, to.y); break;
                case Step::Kind::curve: path.curve3(control.x, control.y, to.x, to.y); break;
            }
        }
        agg::conv_curve curves(path);
        curves.approximation_scale(curve_fineness);
        fill(curves, text.colour);
    }

    void operator()(const Image& image) {
        const std::int64_t row_bytes = 3 * image.pixels.shape[1];
        for (std::int64_t row = 0; row < image.pixels.shape[0]; ++row) {
            const std::int64_t first = (std::llround(image.corner.y) + row) * pixels_.shape[1] +
                                       std::llround(image.corner.x);
            std::copy_n(&image.pixels.bytes[row * row_bytes], row_bytes, &pixels_.bytes[3 * first]);
        }
    }

private:
    template <typename Shape>
    void fill(Shape& shape, Colour colour) {
        rasteriser_.reset();
        rasteriser_.add_path(shape);
        agg::render_scanlines_aa_solid(rasteriser_, scanline_, renderer_,
                                       agg::rgba8(colour[0], colour[1], colour[2]));
    }

    io::HostArray& pixels_;
    agg::rendering_buffer rows_;
    agg::pixfmt_rgb24 format_{rows_};
    agg::renderer_base<agg::pixfmt_rgb24> renderer_{format_};
    agg::rasterizer_scanline_aa<> rasteriser_;
    agg::scanline_p8 scanline_;
};

}  // namespace

io::HostArray to_pixels(const Figure& figure) {
    const Page page = lay_out(figure);
    const auto [width, height] = page.size;
    io::HostArray pixels{
        ir::DType::u8, {height, width, 3}, std::vector(3 * width * height, std::byte{paper[0]})};
    Canvas canvas(pixels);
    for (const Mark& mark : page.marks) std::visit(canvas, mark);
    return pixels;
}

}  // namespace gk::picture
