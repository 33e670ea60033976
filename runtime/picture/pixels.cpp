#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/picture/figure.hpp"

namespace gk::picture {
namespace {

constexpr Colour ink{60, 60, 60};
constexpr int margin = 24;
constexpr int tick_length = 5;
constexpr int bar_width = 18;

/// All that a number is written with. Each octal digit of a glyph is one of its five rows.
constexpr std::string_view letters = "0123456789.-+e";
constexpr std::array glyphs{075557, 026227, 071747, 071717, 055711, 074717, 074757,
                            071111, 075757, 075717, 000002, 000700, 002720, 025743};
constexpr int dot = 2;
constexpr int letter_width = 4 * dot;
constexpr int letter_height = 5 * dot;

int width_of(const std::string& label) {
    return letter_width * static_cast<int>(label.size()) - dot;
}

int widest(const std::vector<Tick>& ticks) {
    int width = 0;
    for (const Tick& tick : ticks) width = std::max(width, width_of(tick.label));
    return width;
}

class Canvas {
public:
    explicit Canvas(Size size)
        : pixels{ir::DType::u8,
                 {size.height, size.width, 3},
                 std::vector(3 * size.width * size.height, std::byte{255})},
          size_(size) {}

    void fill(int left, int top, Size size, Colour colour) {
        for (int y = std::max(top, 0); y < std::min(top + size.height, size_.height); ++y) {
            for (int x = std::max(left, 0); x < std::min(left + size.width, size_.width); ++x)
                std::memcpy(&pixels.bytes[3 * (y * size_.width + x)], colour.data(), 3);
        }
    }

    void write(int left, int middle, const std::string& label) {
        for (const char letter : label) {
            for (int bit = 0; bit < 15; ++bit) {
                if ((glyphs.at(letters.find(letter)) >> (14 - bit) & 1) != 0)
                    fill(left + bit % 3 * dot, middle - letter_height / 2 + bit / 3 * dot,
                         {dot, dot}, ink);
            }
            left += letter_width;
        }
    }

    io::HostArray pixels;

private:
    Size size_;
};

}  // namespace

io::HostArray to_pixels(const Figure& figure) {
    const auto [width, height] = figure.size;
    const std::vector<Tick> down = figure.down.ticks(std::clamp(height / 50, 2, 9));
    const std::vector<Tick> across =
        figure.across.ticks(std::clamp(width / (widest(figure.across.ticks(9)) + 30), 2, 9));
    const bool has_bar = figure.kind == Figure::Kind::matrix;
    const std::vector<Tick> values =
        has_bar ? figure.values.ticks(std::clamp(height / 50, 3, 9)) : std::vector<Tick>{};
    const int left = margin + widest(down) + tick_length;
    const int bar = left + width + margin;
    const int bottom = margin + height;
    Canvas canvas({bar + (has_bar ? bar_width + margin + widest(values) : widest(across) / 2),
                   bottom + 2 * margin});
    const auto along = [](const Tick& tick, int length) {
        return static_cast<int>(std::lround(tick.place * (length - 1)));
    };

    canvas.fill(left - 1, margin - 1, {width + 2, height + 2}, ink);
    for (int row = 0; row < height; ++row) {
        for (int column = 0; column < width; ++column)
            canvas.fill(left + column, margin + row, {1, 1}, figure.colour_at(row, column));
        if (has_bar)
            canvas.fill(bar, margin + row, {bar_width, 1},
                        colour_on_scale(1 - (row + 0.5) / height));
    }
    for (const Tick& tick : down) {
        canvas.fill(left - tick_length, margin + along(tick, height), {tick_length, 1}, ink);
        canvas.write(left - 2 * tick_length - width_of(tick.label), margin + along(tick, height),
                     tick.label);
    }
    for (const Tick& tick : across) {
        canvas.fill(left + along(tick, width), bottom, {1, tick_length}, ink);
        canvas.write(left + along(tick, width) - width_of(tick.label) / 2,
                     bottom + tick_length + letter_height, tick.label);
    }
    for (const Tick& tick : values) {
        canvas.fill(bar + bar_width, bottom - 1 - along(tick, height), {tick_length, 1}, ink);
        canvas.write(bar + bar_width + 2 * tick_length, bottom - 1 - along(tick, height),
                     tick.label);
    }
    return std::move(canvas.pixels);
}

}  // namespace gk::picture
