// An axis of a picture: which values it covers, and where its ticks are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gk::picture {

struct Tick {
    double place;       ///< from 0 at the scale's start to 1 at its end
    std::string label;  ///< empty for the small ticks between the powers of ten
};

struct Ticks {
    std::vector<Tick> all;
    /// What turns the labels into values, where those would be long: "×10⁶", "+1700000000", both
    /// in that order, or nothing.
    std::string note;
};

struct Scale {
    /// On a log scale, `start` and `end` are logarithms to base 10. `positions` are whole numbers.
    enum class Kind : std::uint8_t { linear, log, positions };

    double start = 0;
    double end = 1;
    Kind kind = Kind::linear;

    /// Of these finite bounds, or around them if they are too close to tell apart, or from 0 to 1
    /// if there are none. Each end then moves out by `margin` times the length.
    static Scale covering(double least, double greatest, double margin = 0,
                          Kind kind = Kind::linear);
    [[nodiscard]] double place_of(double value) const {
        return (value / 2 - start / 2) / (end / 2 - start / 2);
    }
    /// At round numbers. At most that many have a label.
    [[nodiscard]] Ticks ticks(int most) const;
};

}  // namespace gk::picture
