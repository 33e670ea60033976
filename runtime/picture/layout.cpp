#include "runtime/picture/layout.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "runtime/picture/font.hpp"
#include "runtime/picture/letters.hpp"

namespace gk::picture {
namespace {

constexpr Colour ink{34, 34, 34};
constexpr Colour faint{229, 229, 229};
constexpr Point gap{std::numeric_limits<double>::quiet_NaN()};

constexpr double tick_size = 13;
constexpr double caption_size = 14;
constexpr double title_size = 17;
constexpr double line_spacing = 1.35;
constexpr std::size_t most_caption_lines = 4;
constexpr double least_caption_width = 400;

constexpr double margin = 16;
constexpr double space = 6;  ///< between things that belong together
constexpr double tick_length = 5;
constexpr double series_width = 2;
constexpr int bar_width = 18;
constexpr double sample_width = 24;  ///< of a series in the legend
constexpr double widest_legend_label = 260;
constexpr std::size_t legend_rows = 20;

/// Dots shrink as they grow in number, so that a cloud keeps its shape.
double dot_radius(std::size_t count) {
    return std::clamp(3.5 - 0.9 * std::log10((count + 1) / 50.0), 1.0, 3.5);
}

/// With a true minus sign.
std::u32string number_letters(const std::string& label) {
    std::u32string letters = letters_of(label);
    std::ranges::replace(letters, U'-', U'−');
    return letters;
}

double widest(const Ticks& ticks) {
    double width = 0;
    for (const Tick& tick : ticks.all)
        width = std::max(width, width_of(number_letters(tick.label), tick_size));
    return width;
}

std::vector<std::u32string> wrapped(const std::string& text, double size, double width,
                                    std::size_t most_lines) {
    return lines_of(text, most_lines,
                    [&](std::u32string_view line) { return width_of(line, size) <= width; });
}

/// A thin line is sharp when it runs through the middle of its pixels.
double sharp(double coordinate) { return std::floor(coordinate) + 0.5; }

io::HostArray pixels_of(Size size, const std::function<Colour(int row, int column)>& colour_at) {
    io::HostArray pixels{ir::DType::u8, {size.height, size.width, 3}};
    for (int row = 0; row < size.height; ++row) {
        for (int column = 0; column < size.width; ++column) {
            for (const std::uint8_t part : colour_at(row, column))
                pixels.bytes.push_back(std::byte{part});
        }
    }
    return pixels;
}

void shift(Mark& mark, Point by) {
    const auto move = [&](Point& point) { point = {point.x + by.x, point.y + by.y}; };
    if (auto* line = std::get_if<Line>(&mark)) std::ranges::for_each(line->points, move);
    if (auto* dots = std::get_if<Dots>(&mark)) std::ranges::for_each(dots->centres, move);
    if (auto* text = std::get_if<Text>(&mark)) move(text->start);
    if (auto* image = std::get_if<Image>(&mark)) move(image->corner);
}

/// Works outward from the frame, whose top left corner is at 0 until the page's size is known.
class Layout {
public:
    explicit Layout(const Figure& figure)
        : figure_(figure),
          width_(figure.size.width),
          height_(figure.size.height),
          greatest_{width_, height_} {}

    Page page() && {
        const int rows = std::clamp(figure_.size.height / 40, 2, 9);
        const Ticks down = figure_.down.ticks(rows);
        const double label_width = widest(figure_.across.ticks(10)) + 4 * space;
        const Ticks across =
            figure_.across.ticks(std::clamp(static_cast<int>(width_ / label_width), 2, 10));
        if (figure_.kind == Figure::Kind::plot) {
            add_grid(across, down);
            for (std::size_t i = 0; i < figure_.series.size(); ++i) add_series(i);
        } else {
            marks_.emplace_back(Image{{}, pixels_of(figure_.size, [&](int row, int column) {
                                          return figure_.colour_at(row, column);
                                      })});
        }
        add_frame(0, width_);
        add_ticks_below(across);
        add_ticks_beside(down, -0.5, -1);
        if (figure_.kind == Figure::Kind::matrix) add_colour_bar(rows);
        add_captions();
        add_legend();

        const Point origin{std::ceil(margin - least_.x), std::ceil(margin - least_.y)};
        for (Mark& mark : marks_) shift(mark, origin);
        return {{static_cast<int>(std::ceil(origin.x + greatest_.x + margin)),
                 static_cast<int>(std::ceil(origin.y + greatest_.y + margin))},
                std::move(marks_)};
    }

private:
    void take_in(Point point) {
        least_ = {std::min(least_.x, point.x), std::min(least_.y, point.y)};
        greatest_ = {std::max(greatest_.x, point.x), std::max(greatest_.y, point.y)};
    }

    /// `at` is halfway up the capitals, and that share of the way along the text.
    void add_text(std::u32string letters, double size, Point at, double share,
                  bool runs_upward = false) {
        if (letters.empty()) return;
        const double width = width_of(letters, size);
        const double drop = capital_height * size / 2;
        const Point start = runs_upward ? Point{std::round(at.x + drop), at.y + share * width}
                                        : Point{at.x - share * width, std::round(at.y + drop)};
        take_in(runs_upward ? Point{at.x - size / 2, start.y - width}
                            : Point{start.x, at.y - size / 2});
        take_in(runs_upward ? Point{at.x + size / 2, start.y}
                            : Point{start.x + width, at.y + size / 2});
        marks_.emplace_back(Text{std::move(letters), start, size, ink, runs_upward});
    }

    void add_rule(Point from, Point to, Colour colour) {
        marks_.emplace_back(Line{{from, to}, 1, colour});
    }

    void add_frame(double left, double right) {
        const Point corner{left - 0.5, -0.5};
        const Point opposite{right + 0.5, height_ + 0.5};
        marks_.emplace_back(Line{
            {corner, {opposite.x, corner.y}, opposite, {corner.x, opposite.y}, corner}, 1, ink});
        take_in(opposite);
    }

    void add_grid(const Ticks& across, const Ticks& down) {
        for (const auto& [place, label] : across.all) {
            const double x = sharp(place * width_);
            if (!label.empty()) add_rule({x, 0}, {x, height_}, faint);
        }
        for (const auto& [place, label] : down.all) {
            const double y = sharp(place * height_);
            if (!label.empty()) add_rule({0, y}, {width_, y}, faint);
        }
    }

    /// A point of a line that has no neighbour is drawn as a dot.
    void add_series(std::size_t index) {
        const std::vector<Point>& points = figure_.series[index].points;
        const bool is_line = figure_.series[index].style == Style::line;
        Line line{{}, series_width, colour_of_series(index)};
        Dots dots{{}, dot_radius(points.size()), line.colour};
        for (std::size_t i = 0; i < points.size(); ++i) {
            if (points[i].is_gap()) continue;
            const bool is_first = i == 0 || points[i - 1].is_gap();
            const bool is_last = i + 1 == points.size() || points[i + 1].is_gap();
            const bool is_dot = !is_line || (is_first && is_last);
            if (!is_dot && is_first && !line.points.empty()) line.points.push_back(gap);
            (is_dot ? dots.centres : line.points)
                .push_back({points[i].x * width_, points[i].y * height_});
        }
        if (!line.points.empty()) marks_.emplace_back(std::move(line));
        if (!dots.centres.empty()) marks_.emplace_back(std::move(dots));
    }

    static double length_of(const Tick& tick) {
        return tick.label.empty() ? tick_length / 2 : tick_length;
    }

    void add_ticks_below(const Ticks& ticks) {
        const double middle = height_ + tick_length + space + tick_size / 2;
        for (const Tick& tick : ticks.all) {
            const double x = sharp(tick.place * width_);
            add_rule({x, height_ + 0.5}, {x, height_ + length_of(tick)}, ink);
            add_text(number_letters(tick.label), tick_size, {x, middle}, 0.5);
        }
        add_text(number_letters(ticks.note), tick_size, {width_, middle + line_spacing * tick_size},
                 1);
    }

    /// `side` is -1 for ticks to the left of `edge`, and 1 for those to its right.
    void add_ticks_beside(const Ticks& ticks, double edge, double side) {
        for (const Tick& tick : ticks.all) {
            const double y = sharp(tick.place * height_);
            add_rule({edge, y}, {edge + side * length_of(tick), y}, ink);
            add_text(number_letters(tick.label), tick_size,
                     {edge + side * (tick_length + space), y}, side < 0 ? 1 : 0);
        }
        add_text(number_letters(ticks.note), tick_size,
                 {side < 0 ? edge : edge - bar_width, -space - tick_size / 2}, 0);
    }

    void add_colour_bar(int most_ticks) {
        const double left = width_ + margin + space;
        marks_.emplace_back(
            Image{{left, 0}, pixels_of({bar_width, figure_.size.height}, [&](int row, int) {
                      return colour_on_scale(1 - (row + 0.5) / height_);
                  })});
        add_frame(left, left + bar_width);
        add_ticks_beside(Scale{figure_.values.end, figure_.values.start}.ticks(most_ticks),
                         left + bar_width + 0.5, 1);
    }

    void add_captions() {
        const auto lines = [](const std::string& text, double size, double width) {
            return wrapped(text, size, std::max(width, least_caption_width), most_caption_lines);
        };
        // Each line goes beyond all that is there, so those above and to the left start at the end.
        const auto down = lines(figure_.captions.down, caption_size, height_);
        for (std::size_t i = down.size(); i-- > 0;) {
            least_.x -= space + caption_size;
            add_text(down[i], caption_size, {least_.x + caption_size / 2, height_ / 2}, 0.5, true);
        }
        const auto title = lines(figure_.captions.title, title_size, width_);
        if (!title.empty()) least_.y = std::min(least_.y, -space);
        for (std::size_t i = title.size(); i-- > 0;) {
            least_.y -= space + title_size;
            add_text(title[i], title_size, {width_ / 2, least_.y + title_size / 2}, 0.5);
        }
        for (const std::u32string& line : lines(figure_.captions.across, caption_size, width_)) {
            greatest_.y += space + caption_size;
            add_text(line, caption_size, {width_ / 2, greatest_.y - caption_size / 2}, 0.5);
        }
    }

    /// It stands beside the frame, where it hides no data.
    void add_legend() {
        std::size_t count = 0;
        double left = width_ + margin;
        for (std::size_t i = 0; i < figure_.series.size(); ++i) {
            const Series& series = figure_.series[i];
            if (series.label.empty()) continue;
            if (count > 0 && count % legend_rows == 0) left = greatest_.x + margin;
            const double y = std::round((count++ % legend_rows + 0.5) * height_ / legend_rows);
            const Colour colour = colour_of_series(i);
            if (series.style == Style::line) {
                marks_.emplace_back(
                    Line{{{left, y}, {left + sample_width, y}}, series_width, colour});
            } else {
                marks_.emplace_back(Dots{{{left + sample_width / 2, y}}, dot_radius(1), colour});
            }
            take_in({left + sample_width, y});
            add_text(wrapped(series.label, tick_size, widest_legend_label, 1)[0], tick_size,
                     {left + sample_width + space, y}, 0);
        }
    }

    const Figure& figure_;
    double width_;
    double height_;
    std::vector<Mark> marks_;
    Point least_;  ///< with `greatest_`, the corners of all that is drawn so far
    Point greatest_;
};

}  // namespace

Page lay_out(const Figure& figure) { return Layout(figure).page(); }

}  // namespace gk::picture
