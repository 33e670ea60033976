// A character holds 2 x 4 cells of a plot as Braille dots, or 1 x 2 cells of an image.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/picture/figure.hpp"
#include "runtime/picture/letters.hpp"

namespace gk::picture {
namespace {

constexpr Size dots_in_character{2, 4};
constexpr char32_t no_dots = U'\u2800';
constexpr std::size_t most_caption_lines = 4;

/// The series of a plot, as characters. Each shows the last series that came to it.
class Curves {
public:
    Curves(const Figure& figure, bool has_colours)
        : size_(figure.size),
          characters_(size_.width / dots_in_character.width * size_.height /
                      dots_in_character.height),
          has_colours_(has_colours && figure.series.size() > 1) {
        for (std::size_t series = 0; series < figure.series.size(); ++series) {
            const std::vector<Point>& points = figure.series[series].points;
            for (std::size_t i = 0; i < points.size(); ++i) {
                const bool is_joined =
                    figure.series[series].style == Style::line && i > 0 && !points[i - 1].is_gap();
                if (!points[i].is_gap()) join(points[is_joined ? i - 1 : i], points[i], series);
            }
        }
    }

    [[nodiscard]] std::string at(int row, int column) const {
        const Character& character = characters_[index_of(row, column)];
        return character.dots == 0 ? " " : spell(character);
    }

    /// How the series looks in the legend.
    [[nodiscard]] std::string sample(std::size_t series, Style style) const {
        return spell({style == Style::line ? 0x12U : 0x02U, series});
    }

private:
    struct Character {
        unsigned dots = 0;
        std::size_t series = 0;
    };

    [[nodiscard]] std::size_t index_of(int row, int column) const {
        return row * (size_.width / dots_in_character.width) + column;
    }

    void join(Point from, Point to, std::size_t series) {
        constexpr int bit_of[4][2] = {{0, 3}, {1, 4}, {2, 5}, {6, 7}};
        const int steps = 1 + static_cast<int>(std::max(std::abs(to.x - from.x) * size_.width,
                                                        std::abs(to.y - from.y) * size_.height));
        for (int step = 0; step <= steps; ++step) {
            const auto cell = [&](double first, double last, int cells) {
                const double place = std::lerp(first, last, static_cast<double>(step) / steps);
                return std::clamp(static_cast<int>(place * cells), 0, cells - 1);
            };
            const auto [row, down] =
                std::div(cell(from.y, to.y, size_.height), dots_in_character.height);
            const auto [column, across] =
                std::div(cell(from.x, to.x, size_.width), dots_in_character.width);
            Character& character = characters_[index_of(row, column)];
            if (character.series != series) character = {0, series};
            character.dots |= 1U << bit_of[down][across];
        }
    }

    /// Without colours, each series after the first has a sign of its own.
    [[nodiscard]] std::string spell(Character character) const {
        constexpr std::string_view signs = "+ox*#%@&=";
        if (!has_colours_ && character.series > 0)
            return {signs[(character.series - 1) % signs.size()]};
        const std::string dots = to_utf8(std::u32string{no_dots + character.dots});
        const auto [red, green, blue] = colour_of_series(character.series);
        return has_colours_ ? fmt::format("\x1B[38;2;{};{};{}m{}\x1B[0m", red, green, blue, dots)
                            : dots;
    }

    Size size_;
    std::vector<Character> characters_;
    bool has_colours_;
};

std::string shade(Colour upper, Colour lower, bool has_colours) {
    if (has_colours)
        return fmt::format("\x1B[38;2;{};{};{};48;2;{};{};{}m▀\x1B[0m", upper[0], upper[1],
                           upper[2], lower[0], lower[1], lower[2]);
    constexpr std::string_view ramp = ".:-=+*#%@ ";
    return {ramp[(upper[1] + lower[1]) * (ramp.size() - 1) / 510]};
}

std::size_t columns_of(const std::string& label) { return letters_of(label).size(); }

/// Each line of the text, that share of the way across the columns.
std::string caption(const std::string& text, std::size_t indent, std::size_t columns,
                    double share) {
    const std::size_t width =
        std::max<std::size_t>(columns, terminal_plot_room.width / dots_in_character.width);
    const auto fits = [&](std::u32string_view line) { return line.size() <= width; };
    std::string lines;
    for (const std::u32string& line : lines_of(text, most_caption_lines, fits)) {
        const std::size_t spare = columns - std::min(columns, line.size());
        lines += std::string(indent + std::lround(spare * share), ' ') + to_utf8(line) + '\n';
    }
    return lines;
}

/// The frame's lower edge, and the labels under it.
std::string axis_across(const Scale& scale, int columns, std::size_t indent) {
    const Ticks ticks = scale.ticks(7);
    std::u32string edge(columns, U'─');
    std::u32string labels;
    for (const auto& [place, label] : ticks.all) {
        if (label.empty()) continue;
        const int column = std::min(static_cast<int>(place * columns), columns - 1);
        edge[column] = U'┬';
        const std::size_t centre = indent + column;
        const std::size_t start = centre - std::min(centre, columns_of(label) / 2);
        if (labels.empty() || start > labels.size())
            labels += std::u32string(start - labels.size(), U' ') + letters_of(label);
    }
    return fmt::format("{:{}}└{}\n{}\n{}", "", indent - 1, to_utf8(edge), to_utf8(labels),
                       caption(ticks.note, indent, columns, 1));
}

std::string colour_bar(const Scale& values, std::size_t indent, bool has_colours) {
    constexpr int steps = 24;
    std::string text = fmt::format("{:{}}{:.6g} ", "", indent, values.start);
    for (int step = 0; step <= steps; ++step) {
        const Colour colour = colour_on_scale(static_cast<double>(step) / steps);
        text += shade(colour, colour, has_colours);
    }
    return text + fmt::format(" {:.6g}\n", values.end);
}

std::string legend(const Figure& figure, const Curves& curves, std::size_t indent,
                   std::size_t columns) {
    std::string text;
    for (std::size_t i = 0; i < figure.series.size(); ++i) {
        const std::string sample = curves.sample(i, figure.series[i].style);
        const auto fits = [&](std::u32string_view line) { return line.size() + 4 <= columns; };
        for (const std::u32string& label : lines_of(figure.series[i].label, 1, fits))
            text += fmt::format("{0:{1}}{2}{2}{2} {3}\n", "", indent, sample, to_utf8(label));
    }
    return text;
}

}  // namespace

std::string to_text(const Figure& figure, bool has_colours) {
    const bool is_plot = figure.kind == Figure::Kind::plot;
    const int columns = figure.size.width / (is_plot ? dots_in_character.width : 1);
    const int rows =
        is_plot ? figure.size.height / dots_in_character.height : (figure.size.height + 1) / 2;
    const Ticks down = figure.down.ticks(6);
    std::vector<std::string> labels(rows);
    for (const auto& [place, label] : down.all) {
        if (!label.empty()) labels[std::min(static_cast<int>(place * rows), rows - 1)] = label;
    }
    const std::size_t margin = columns_of(std::ranges::max(labels, {}, columns_of));
    const std::size_t indent = margin + 2;

    const Curves curves(figure, has_colours);
    std::string text = caption(figure.captions.title, indent, columns, 0.5) +
                       caption(figure.captions.down, 0, columns, 0) +
                       caption(down.note, 0, columns, 0);
    for (int row = 0; row < rows; ++row) {
        text += std::string(margin - columns_of(labels[row]), ' ') + labels[row] +
                (labels[row].empty() ? " │" : " ┤");
        for (int column = 0; column < columns; ++column) {
            text +=
                is_plot
                    ? curves.at(row, column)
                    : shade(figure.colour_at(2 * row, column),
                            figure.colour_at(std::min(2 * row + 1, figure.size.height - 1), column),
                            has_colours);
        }
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    text += axis_across(figure.across, columns, indent) +
            caption(figure.captions.across, indent, columns, 0.5) +
            legend(figure, curves, indent, columns);
    if (figure.kind == Figure::Kind::matrix) text += colour_bar(figure.values, indent, has_colours);
    text.pop_back();
    return text;
}

}  // namespace gk::picture
