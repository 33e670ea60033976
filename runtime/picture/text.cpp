// A character holds 2 x 4 cells of a plot as Braille dots, or 1 x 2 cells of an image.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/picture/figure.hpp"

namespace gk::picture {
namespace {

std::string dots(const Figure& figure, int top, int left) {
    constexpr int bit_of[4][2] = {{0, 3}, {1, 4}, {2, 5}, {6, 7}};
    unsigned pattern = 0;
    for (int row = 0; row < 4; ++row) {
        for (int column = 0; column < 2; ++column) {
            if (figure.cells[(top + row) * figure.size.width + left + column] != 0)
                pattern |= 1U << bit_of[row][column];
        }
    }
    if (pattern == 0) return " ";
    return {'\xE2', static_cast<char>(0xA0 | pattern >> 6),
            static_cast<char>(0x80 | (pattern & 0x3F))};
}

std::string shade(Colour upper, Colour lower, bool has_colours) {
    if (has_colours)
        return fmt::format("\x1B[38;2;{};{};{};48;2;{};{};{}m▀\x1B[0m", upper[0], upper[1],
                           upper[2], lower[0], lower[1], lower[2]);
    constexpr std::string_view ramp = ".:-=+*#%@ ";
    return {ramp[(upper[1] + lower[1]) * (ramp.size() - 1) / 510]};
}

std::string labels_across(const std::vector<Tick>& ticks, int columns, std::size_t indent) {
    std::string line;
    for (const auto& [place, label] : ticks) {
        const std::size_t centre = indent + std::lround(place * (columns - 1));
        const std::size_t start = centre - std::min(centre, label.size() / 2);
        if (line.empty() || start > line.size())
            line += std::string(start - line.size(), ' ') + label;
    }
    return line;
}

}  // namespace

std::string to_text(const Figure& figure, bool has_colours) {
    const bool is_plot = figure.kind == Figure::Kind::plot;
    const int columns = figure.size.width / (is_plot ? 2 : 1);
    const int rows = is_plot ? figure.size.height / 4 : (figure.size.height + 1) / 2;
    std::vector<std::string> labels(rows);
    for (const auto& [place, label] : figure.down.ticks(6))
        labels[std::min<int>(place * rows, rows - 1)] = label;
    const std::size_t margin = std::ranges::max(labels, {}, &std::string::size).size();

    std::string text;
    for (int row = 0; row < rows; ++row) {
        text += fmt::format("{:>{}} {}", labels[row], margin, labels[row].empty() ? "│" : "┤");
        for (int column = 0; column < columns; ++column) {
            text +=
                is_plot
                    ? dots(figure, 4 * row, 2 * column)
                    : shade(figure.colour_at(2 * row, column),
                            figure.colour_at(std::min(2 * row + 1, figure.size.height - 1), column),
                            has_colours);
        }
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    const std::vector<Tick> ticks = figure.across.ticks(7);
    text += std::string(margin + 1, ' ') + "└";
    for (int column = 0; column < columns; ++column)
        text += std::ranges::any_of(ticks,
                                    [&](const Tick& tick) {
                                        return std::lround(tick.place * (columns - 1)) == column;
                                    })
                    ? "┬"
                    : "─";
    text += '\n' + labels_across(ticks, columns, margin + 2);
    if (figure.kind != Figure::Kind::matrix) return text;
    text += fmt::format("\n{:{}}{:.6g} ", "", margin + 2, figure.values.start);
    for (int step = 0; step <= 24; ++step)
        text += shade(colour_on_scale(step / 24.0), colour_on_scale(step / 24.0), has_colours);
    return text + fmt::format(" {:.6g}", figure.values.end);
}

}  // namespace gk::picture
