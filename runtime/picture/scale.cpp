#include "runtime/picture/scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

namespace gk::picture {
namespace {

/// A label with more digits than this leaves some of them to the note.
constexpr int most_label_digits = 6;
/// The shortest scale, as a share of its values and in itself, that an f64 can put ticks on.
constexpr double least_relative_length = 1e-14;
constexpr double least_length = 1e-300;

long double power_of_ten(int exponent) { return std::pow(10.0L, exponent); }

int digits_of(std::int64_t number) {
    return static_cast<int>(std::to_string(std::abs(number)).size());
}

std::string spell_power(int exponent) {
    constexpr std::array<std::string_view, 10> raised{"⁰", "¹", "²", "³", "⁴",
                                                      "⁵", "⁶", "⁷", "⁸", "⁹"};
    std::string text = "10";
    for (const char digit : std::to_string(exponent))
        text += digit == '-' ? "⁻" : raised[digit - '0'];
    return text;
}

/// `count` times ten to the `exponent`, with every digit written out.
std::string spell_in_full(std::int64_t count, int exponent) {
    if (exponent >= 0) return count == 0 ? "0" : std::to_string(count) + std::string(exponent, '0');
    std::string digits = fmt::format("{:0{}}", std::abs(count), 1 - exponent);
    return (count < 0 ? "-" : "") + digits.insert(digits.size() + exponent, ".");
}

/// The same with a sign, and with a power of ten if it would have many zeros.
std::string spell_offset(std::int64_t count, int exponent) {
    for (; count % 10 == 0; count /= 10) ++exponent;
    const char* const plus = count > 0 ? "+" : "";
    const int leading = exponent + digits_of(count) - 1;
    if (leading > -most_label_digits && exponent < 2 * most_label_digits)
        return plus + spell_in_full(count, exponent);
    return fmt::format("{}{}×{}", plus, spell_in_full(count, exponent - leading),
                       spell_power(leading));
}

/// Evenly spaced round numbers, each a whole count of one power of ten, so that labels are exact.
struct RoundNumbers {
    std::vector<std::int64_t> counts;
    int exponent = 0;

    /// As many as possible, up to `most`, but at least two where `least_exponent` allows.
    RoundNumbers(long double low, long double high, int most, int least_exponent) {
        const int coarsest = static_cast<int>(std::ceil(std::log10(high - low)));
        for (int power = std::max(coarsest, least_exponent); power >= least_exponent; --power) {
            for (const int step : {5, 2, 1}) {
                const long double length = step * power_of_ten(power);
                const std::int64_t first = std::llround(std::ceil(low / length - 1e-9L));
                const std::int64_t last = std::llround(std::floor(high / length + 1e-9L));
                if (last - first >= most && counts.size() >= 2) return;
                counts.clear();
                for (std::int64_t i = first; i <= last; ++i) counts.push_back(i * step);
                exponent = power;
            }
        }
    }

    /// Of the longest label, if the counts are of ten to that power.
    [[nodiscard]] int label_digits(int power) const {
        const int digits = std::max(digits_of(counts.front()), digits_of(counts.back()));
        return power >= 0 ? digits + power : std::max(digits, 1 - power);
    }

    /// Takes the leading digits that the numbers share out of them, and returns those.
    std::int64_t take_offset() {
        std::int64_t unit = 1;
        while (unit <= counts.back() - counts.front()) unit *= 10;
        const std::int64_t offset =
            (counts.back() > 0 ? counts.back() : counts.front()) / unit * unit;
        if (std::abs(offset) < 100 * unit) return 0;
        for (std::int64_t& count : counts) count -= offset;
        return offset;
    }
};

Ticks even_ticks(const Scale& scale, int most) {
    const bool is_log = scale.kind == Scale::Kind::log;
    const auto value_at = [&](long double end) { return is_log ? std::pow(10.0L, end) : end; };
    RoundNumbers numbers(
        value_at(std::min(scale.start, scale.end)), value_at(std::max(scale.start, scale.end)),
        most, scale.kind == Scale::Kind::positions ? 0 : std::numeric_limits<int>::min());
    Ticks ticks;
    for (const std::int64_t count : numbers.counts) {
        const long double value = count * power_of_ten(numbers.exponent);
        const double place =
            scale.place_of(static_cast<double>(is_log ? std::log10(value) : value));
        ticks.all.push_back({std::clamp(place, 0.0, 1.0)});
    }
    if (ticks.all.empty()) return ticks;

    int power = numbers.exponent;
    const std::int64_t offset =
        numbers.label_digits(power) > most_label_digits ? numbers.take_offset() : 0;
    if (numbers.label_digits(power) > most_label_digits) {
        power = 1 - numbers.label_digits(0);
        ticks.note = "×" + spell_power(numbers.exponent - power);
    }
    if (offset != 0)
        ticks.note += (ticks.note.empty() ? "" : " ") + spell_offset(offset, numbers.exponent);
    for (std::size_t i = 0; i < ticks.all.size(); ++i)
        ticks.all[i].label = spell_in_full(numbers.counts[i], power);
    return ticks;
}

Ticks log_ticks(const Scale& scale, int most) {
    const auto [low, high] = std::minmax(scale.start, scale.end);
    const double decades = high - low;
    if (decades < 1) return even_ticks(scale, most);
    const RoundNumbers powers(low, high, most, 0);
    const bool has_small_ticks = decades <= most;
    // Over few decades the powers alone would say little, so 2 and 5 times them get labels too.
    const bool labels_between = decades < 2;
    const bool is_in_full = labels_between && low > -4 && high < most_label_digits;
    Ticks ticks;
    for (int power = static_cast<int>(std::floor(low)); power <= high; ++power) {
        const bool is_round = std::ranges::any_of(powers.counts, [&](std::int64_t count) {
            return std::llround(count * power_of_ten(powers.exponent)) == power;
        });
        for (int times = 1; times <= (has_small_ticks ? 9 : 1); ++times) {
            const double at = power + std::log10(times);
            if (at < low || at > high || !(is_round || has_small_ticks)) continue;
            Tick& tick = ticks.all.emplace_back(Tick{scale.place_of(at)});
            if (times == 1 ? !is_round : !(labels_between && (times == 2 || times == 5))) continue;
            tick.label = is_in_full   ? spell_in_full(times, power)
                         : times == 1 ? spell_power(power)
                                      : fmt::format("{}×{}", times, spell_power(power));
        }
    }
    return ticks;
}

}  // namespace

Scale Scale::covering(double least, double greatest, double margin, Kind kind) {
    if (least > greatest) return {0, 1, kind};
    const double size = std::max(-least, greatest);
    double extra = (greatest / 2 - least / 2) * (2 * margin);
    if (least == greatest) extra = kind == Kind::log || least == 0 ? 1 : size / 8;
    // A logarithm near 0 stands for a value near 1.
    const double shortest = std::max(
        std::max(size, kind == Kind::log ? 1.0 : 0.0) * least_relative_length, least_length);
    if (greatest - least < shortest) extra = std::max(extra, shortest);
    constexpr double most = std::numeric_limits<double>::max();
    return {std::max(least - extra, -most), std::min(greatest + extra, most), kind};
}

Ticks Scale::ticks(int most) const {
    return kind == Kind::log ? log_ticks(*this, most) : even_ticks(*this, most);
}

}  // namespace gk::picture
