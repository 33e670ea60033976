// Writes a page's marks as SVG. Letters are outlines, which need no font. Over them lies the same
// text unseen, to be searched, copied and read aloud.
#include <fmt/ranges.h>

#include <utility>

#include "runtime/io/formats.hpp"
#include "runtime/picture/font.hpp"
#include "runtime/picture/layout.hpp"
#include "runtime/picture/letters.hpp"

namespace gk::picture {
namespace {

/// Some readers refuse very long attributes.
constexpr std::size_t most_points_in_path = 50'000;

std::string spell(Colour colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); }
std::string spell(Point point) { return fmt::format("{:.2f} {:.2f}", point.x, point.y); }

std::string escaped(std::u32string_view letters) {
    std::string text;
    for (const char c : to_utf8(letters))
        text += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string{c};
    return text;
}

std::string in_base64(std::string_view bytes) {
    constexpr std::string_view digits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t start = 0; start < bytes.size(); start += 3) {
        const std::string_view three = bytes.substr(start, 3);
        unsigned bits = 0;
        for (std::size_t i = 0; i < three.size(); ++i)
            bits |= unsigned{static_cast<unsigned char>(three[i])} << (16 - 8 * i);
        for (std::size_t i = 0; i < 4; ++i)
            text += i <= three.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
    }
    return text;
}

std::string stroke(const std::string& path, double width, Colour colour) {
    return fmt::format(R"(<path d="{}" stroke-width="{:.2f}" stroke="{}"/>)"
                       "\n",
                       path, width, spell(colour));
}

std::string element(const Line& line) {
    std::string elements;
    std::string path;
    std::size_t count = 0;
    bool is_first = true;
    for (const Point& point : line.points) {
        const bool moves = std::exchange(is_first, point.is_gap());
        if (point.is_gap()) continue;
        path += (moves ? "M" : "L") + spell(point);
        ++count;
        if (count % most_points_in_path == 0)
            elements += stroke(std::exchange(path, "M" + spell(point)), line.width, line.colour);
    }
    return elements + stroke(path, line.width, line.colour);
}

/// A dot is a line of no length, with round ends.
std::string element(const Dots& dots) {
    std::string elements;
    std::string path;
    std::size_t count = 0;
    for (const Point& centre : dots.centres) {
        path += "M" + spell(centre) + "h0";
        ++count;
        if (count % most_points_in_path == 0 || count == dots.centres.size())
            elements += stroke(std::exchange(path, ""), 2 * dots.radius, dots.colour);
    }
    return elements;
}

std::string element(const Text& text) {
    // Where gk's font lacks a letter, one of the reader's may have it.
    const bool has_outline = font_has(text.letters);
    std::string path;
    for (const Step& step : outline_of(has_outline ? text.letters : U"", text.size)) {
        switch (step.kind) {
            case Step::Kind::move: path += "M"; break;
            case Step::Kind::line: path += "L"; break;
            case Step::Kind::curve: path += "Q" + spell(step.control) + " "; break;
        }
        path += spell(step.to);
    }
    return fmt::format(
        R"svg(<g transform="translate({}){}" fill="{}">{}<text font-size="{}"{}>{}</text></g>)svg"
        "\n",
        spell(text.start), text.runs_upward ? " rotate(-90)" : "", spell(text.colour),
        path.empty() ? "" : fmt::format(R"(<path d="{}"/>)", path), text.size,
        has_outline ? R"( fill-opacity="0")" : "", escaped(text.letters));
}

std::string element(const Image& image) {
    std::string png;
    io::write_png(io::ArrayView::of(image.pixels), [&](std::string_view bytes) { png += bytes; });
    return fmt::format(
        R"(<image x="{}" y="{}" width="{}" height="{}" )"
        R"(style="image-rendering:pixelated" xlink:href="data:image/png;base64,{}"/>)"
        "\n",
        image.corner.x, image.corner.y, image.pixels.shape[1], image.pixels.shape[0],
        in_base64(png));
}

}  // namespace

std::string to_svg(const Figure& figure) {
    const Page page = lay_out(figure);
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" )"
        R"(width="{0}" height="{1}" viewBox="0 0 {0} {1}" xml:space="preserve" fill="none" )"
        R"(stroke-linecap="round" stroke-linejoin="round" font-family="DejaVu Sans, sans-serif">)"
        "\n"
        R"(<rect width="{0}" height="{1}" fill="{2}"/>)"
        "\n",
        page.size.width, page.size.height, spell(paper));
    for (const Mark& mark : page.marks)
        svg += std::visit([](const auto& one) { return element(one); }, mark);
    return svg + "</svg>\n";
}

}  // namespace gk::picture
