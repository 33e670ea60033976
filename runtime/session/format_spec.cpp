#include "runtime/session/format_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "dsl/utf8.hpp"
#include "runtime/session/format.hpp"

namespace gk::runtime {
namespace {

/// No line is wider, and no f64 has more digits.
constexpr int max_width = 10'000;
constexpr int default_precision = 6;

/// What is wrong with a spec.
using Misfit = std::invalid_argument;

bool is_among(char c, std::string_view choices) { return choices.find(c) != std::string::npos; }

/// A part that is left out is 0.
struct Spec {
    explicit Spec(std::string_view text) : rest_(text) {
        const std::size_t first = dsl::offset_of_character(rest_, 1);
        if (first < rest_.size() && is_among(rest_[first], "<>=^")) {
            fill = rest_.substr(0, first);
            rest_.remove_prefix(first);
        }
        align = take("<>=^");
        sign = take("+- ");
        drops_negative_zero = take("z") != 0;
        is_alternate = take("#") != 0;
        pads_with_zeros = fill.empty() && take("0") != 0;
        if (fill.empty()) fill = pads_with_zeros ? "0" : " ";
        width = take_number().value_or(0);
        grouping = take(",_");
        if (take(".") != 0) {
            precision = take_number();
            if (!precision) throw Misfit("a number must follow the point");
        }
        type = take("sbdoxXeEfFgG%");
        if (!rest_.empty())
            throw Misfit("it is [[fill]align][sign][z][#][0][width][,][.precision][type]");
    }

    std::string fill;
    char align = 0;
    char sign = 0;
    bool drops_negative_zero = false;
    bool is_alternate = false;
    bool pads_with_zeros = false;
    std::size_t width = 0;
    char grouping = 0;
    std::optional<int> precision;
    char type = 0;

private:
    char take(std::string_view choices) {
        if (rest_.empty() || !is_among(rest_[0], choices)) return 0;
        const char taken = rest_[0];
        rest_.remove_prefix(1);
        return taken;
    }

    std::optional<int> take_number() {
        std::optional<int> number;
        while (const char digit = take("0123456789")) {
            number = 10 * number.value_or(0) + (digit - '0');
            if (number > max_width)
                throw Misfit(fmt::format("a width or a precision is at most {}", max_width));
        }
        return number;
    }

    std::string_view rest_;
};

/// The padding of '=' goes between `prefix` and `body`.
std::string padded(const std::string& prefix, const std::string& body, const Spec& spec,
                   char align) {
    const std::size_t length = prefix.size() + dsl::count_characters(body);
    const std::size_t missing = spec.width - std::min(spec.width, length);
    const auto padding = [&](std::size_t count) {
        std::string text;
        while (count-- > 0) text += spec.fill;
        return text;
    };
    if (align == '=') return prefix + padding(missing) + body;
    const std::size_t before = align == '<' ? 0 : align == '>' ? missing : missing / 2;
    return padding(before) + prefix + body + padding(missing - before);
}

std::string format_text(std::string text, const Spec& spec) {
    if ((spec.type != 0 && spec.type != 's') || spec.sign != 0 || spec.is_alternate ||
        spec.drops_negative_zero || spec.grouping != 0 || spec.align == '=')
        throw Misfit("text takes only a fill, an alignment, a width and a precision");
    if (spec.precision) text.resize(dsl::offset_of_character(text, *spec.precision));
    return padded("", text, spec, spec.align != 0 ? spec.align : '<');
}

struct Numeral {
    bool is_negative = false;
    std::string base;    ///< such as "0x"
    std::string digits;  ///< before the point, which are the ones to be grouped
    std::string rest;
    std::size_t group = 3;
};

std::string format_numeral(Numeral numeral, const Spec& spec) {
    const std::string sign = numeral.is_negative         ? "-"
                             : is_among(spec.sign, "+ ") ? std::string(1, spec.sign)
                                                         : "";
    const char align = spec.align != 0 ? spec.align : spec.pads_with_zeros ? '=' : '>';
    std::string& digits = numeral.digits;
    if (spec.grouping != 0 && !digits.empty()) {
        // Zeros that pad are grouped as the digits are.
        const std::size_t others = sign.size() + numeral.base.size() + numeral.rest.size();
        while (spec.fill == "0" && align == '=' &&
               others + digits.size() + (digits.size() - 1) / numeral.group < spec.width)
            digits.insert(0, "0");
        for (std::size_t end = digits.size(); end > numeral.group; end -= numeral.group)
            digits.insert(end - numeral.group, 1, spec.grouping);
    }
    return padded(sign + numeral.base, digits + numeral.rest, spec, align);
}

std::string format_integer(ir::Scalar value, const Spec& spec) {
    if (spec.type == 's' || spec.precision || spec.drops_negative_zero)
        throw Misfit(
            "an integer takes no 's', and a precision or 'z' only with a type such as 'f'");
    Numeral numeral{is_signed(value.dtype) && value.as_int() < 0};
    const std::uint64_t magnitude =
        numeral.is_negative ? 0 - static_cast<std::uint64_t>(value.as_int()) : value.bits;
    const char type = spec.type != 0 ? spec.type : 'd';
    numeral.digits = fmt::format(fmt::runtime(fmt::format("{{:{}}}", type)), magnitude);
    if (type != 'd') {
        if (spec.grouping == ',') throw Misfit("only decimal digits are grouped by commas");
        numeral.group = 4;
        if (spec.is_alternate) numeral.base = {'0', type};
    }
    return format_numeral(std::move(numeral), spec);
}

/// The types 'g' and none, which count significant digits and choose their notation.
std::string significant_digits(double magnitude, const Spec& spec) {
    const int digits = std::max(spec.precision.value_or(default_precision), 1);
    const std::string scientific = fmt::format("{:.{}e}", magnitude, digits - 1);
    const std::size_t mark = scientific.find('e');
    const int exponent = std::stoi(scientific.substr(mark + 1));
    // With no type, a whole number gets ".0", and that must be among the digits.
    const bool is_fixed = exponent >= -4 && exponent < (spec.type == 0 ? digits - 1 : digits);
    std::string mantissa = is_fixed ? fmt::format("{:.{}f}", magnitude, digits - 1 - exponent)
                                    : scientific.substr(0, mark);
    if (!spec.is_alternate && is_among('.', mantissa)) {
        mantissa.erase(mantissa.find_last_not_of('0') + 1);
        if (mantissa.ends_with('.')) mantissa.pop_back();
    }
    if (!is_fixed) return mantissa + scientific.substr(mark);
    return spec.type == 0 && !is_among('.', mantissa) ? mantissa + ".0" : mantissa;
}

/// Without its sign, in lower case.
std::string spell_float(ir::Scalar value, const Spec& spec) {
    const double magnitude = std::abs(value.as_float()) * (spec.type == '%' ? 100 : 1);
    if (!std::isfinite(magnitude)) return std::isnan(magnitude) ? "nan" : "inf";
    const int precision = spec.precision.value_or(default_precision);
    std::string text = is_among(spec.type, "eE")    ? fmt::format("{:.{}e}", magnitude, precision)
                       : is_among(spec.type, "fF%") ? fmt::format("{:.{}f}", magnitude, precision)
                       : spec.type != 0 || spec.precision
                           ? significant_digits(magnitude, spec)
                           : to_string(ir::Scalar::of_float(magnitude, value.dtype));
    if (spec.is_alternate && !is_among('.', text))
        text.insert(std::min(text.find('e'), text.size()), ".");
    return text;
}

std::string format_float(ir::Scalar value, const Spec& spec) {
    if (is_among(spec.type, "sbdoxX"))
        throw Misfit("a float takes one of the types e, f, g and %, as in .2f");
    std::string text = spell_float(value, spec);
    const bool shows_zero = text.find_first_not_of("0.") >= text.find('e');
    const bool is_negative = std::signbit(value.as_float()) && !std::isnan(value.as_float()) &&
                             !(shows_zero && spec.drops_negative_zero);
    if (is_among(spec.type, "EFG")) {
        for (char& c : text) c = static_cast<char>(std::toupper(c));
    }
    if (spec.type == '%') text += '%';
    const std::size_t whole = std::min(text.find_first_not_of("0123456789"), text.size());
    return format_numeral({is_negative, "", text.substr(0, whole), text.substr(whole)}, spec);
}

/// As in Python, each part takes the precision, and the whole takes the width.
std::string format_complex(std::span<const ir::Scalar> parts, const Spec& spec) {
    if (spec.pads_with_zeros || spec.align == '=' || spec.type == '%')
        throw Misfit("a complex number takes no '0', '=' or '%'");
    Spec of_part = spec;
    of_part.width = 0;
    const std::string real = format_float(parts[0], of_part);
    of_part.sign = '+';
    return padded("", real + format_float(parts[1], of_part) + 'j', spec,
                  spec.align != 0 ? spec.align : '>');
}

std::string format_with(Executor& executor, const Value& value, const Spec& spec) {
    if (value.is_tuple() || value.description.rank > 0)
        throw Misfit("a spec is for strings and scalars");
    const ir::DType type = value.description.dtype;
    if (value.is_numeric() && is_complex(type))
        return format_complex(value.elements(executor, 0, 1), spec);
    const bool is_number =
        value.is_numeric() && (is_float(type) || is_integer(type) ||
                               (type == ir::DType::boolean && spec.type != 0 && spec.type != 's'));
    if (!is_number) return format_text(format_value(executor, value), spec);
    const ir::Scalar number = value.elements(executor, 0, 1)[0];
    if (is_float(type)) return format_float(number, spec);
    return is_among(spec.type, "eEfFgG%") ? format_float(number.cast(ir::DType::f64), spec)
                                          : format_integer(number, spec);
}

}  // namespace

std::string format_field(Executor& executor, const Value& value, const std::string& spec,
                         const dsl::Span& blame) {
    if (spec.empty()) return format_value(executor, value);
    try {
        return format_with(executor, value, Spec(spec));
    } catch (const Misfit& misfit) {
        dsl::fail(dsl::ErrorKind::value, blame,
                  fmt::format("the format spec '{:.40}' does not suit {}: {}", spec,
                              to_string(value.description), misfit.what()));
    }
}

}  // namespace gk::runtime
