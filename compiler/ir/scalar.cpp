#include "compiler/ir/scalar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace gk::ir {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The layout of a half. All but `sign` are the bits of magnitudes.
struct HalfFormat {
    int fraction_bits;
    int least_exponent;  ///< of a normal number
    std::uint64_t sign;
    std::uint64_t overflow;  ///< what too large a finite number becomes
    std::uint64_t greatest;  ///< infinity, if it has one; all above it are NaN
    std::uint64_t nan;

    [[nodiscard]] bool has_infinity() const { return greatest % (1U << fraction_bits) == 0; }
};

HalfFormat format_of(DType half) {
    if (half == DType::f8e4m3) return {3, -6, 0x80, 0x7e, 0x7e, 0x7f};
    if (half == DType::f8e5m2) return {2, -14, 0x80, 0x7b, 0x7c, 0x7f};
    if (half == DType::f16) return {10, -14, 0x8000, 0x7c00, 0x7c00, 0x7e00};
    return {7, -126, 0x8000, 0x7f80, 0x7f80, 0x7fc0};
}

std::uint64_t encode(double value, HalfFormat format) {
    const std::uint64_t sign = std::signbit(value) ? format.sign : 0;
    if (std::isnan(value)) return sign | format.nan;
    if (std::isinf(value)) return sign | format.greatest;
    const int exponent = std::max(std::ilogb(value), format.least_exponent);
    const double significand = std::ldexp(std::abs(value), format.fraction_bits - exponent);
    // The significand's leading one, and a carry out of it, add to the exponent field.
    const auto field = static_cast<std::uint64_t>(exponent - format.least_exponent);
    const auto rounded = static_cast<std::uint64_t>(std::nearbyint(significand));
    return sign | std::min((field << format.fraction_bits) + rounded, format.overflow);
}

double decode(std::uint64_t bits, HalfFormat format) {
    const std::uint64_t magnitude = bits & ~format.sign;
    const double sign = (bits & format.sign) != 0 ? -1 : 1;
    if (magnitude > format.greatest) return std::copysign(std::nan(""), sign);
    if (magnitude == format.greatest && format.has_infinity()) return sign * infinity;
    const int field = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
    const auto significand = static_cast<int>(magnitude) - (field << format.fraction_bits);
    return sign * std::ldexp(significand, field + format.least_exponent - format.fraction_bits);
}

void require_real(DType type) {
    if (is_complex(type)) throw std::logic_error("a scalar holds only a part of a complex number");
}

/// Keeps a trace of the bits that a double would lose, so that rounding it further is right.
double with_sticky_bit(std::uint64_t magnitude) {
    constexpr std::uint64_t lost = 0x7ff;
    if (magnitude >> 53 != 0 && (magnitude & lost) != 0) {
        magnitude = (magnitude & ~lost) | (lost + 1);
    }
    return static_cast<double>(magnitude);
}

std::uint64_t wrap(std::uint64_t bits, DType integer) {
    const int spare = 64 - 8 * size_of(integer);
    if (is_unsigned(integer)) return bits << spare >> spare;
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << spare) >> spare);
}

Scalar saturate(double value, DType integer) {
    if (std::isnan(value)) return {integer, 0};
    if (value <= Scalar::lowest(integer).as_float()) return Scalar::lowest(integer);
    if (value >= Scalar::highest(integer).as_float()) return Scalar::highest(integer);
    if (is_unsigned(integer)) return {integer, static_cast<std::uint64_t>(value)};
    return Scalar::of_int(static_cast<std::int64_t>(value), integer);
}

double parse(std::string_view text) {
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

/// The decimal with the fewest digits that reads back as this finite half.
double shortest_decimal(Scalar half) {
    const double value = half.as_float();
    for (int decimals = 0;; ++decimals) {
        const double nearest = parse(fmt::format("{:.{}e}", value, decimals));
        if (Scalar::of_float(nearest, half.dtype) == half) return nearest;
        // A power of two has more room on its outer side, where a farther decimal may do.
        const double unit = std::pow(10, std::floor(std::log10(std::abs(value))) - decimals);
        const double outer =
            parse(fmt::format("{:.{}e}", nearest + std::copysign(unit, value), decimals));
        if (Scalar::of_float(outer, half.dtype) == half) return outer;
    }
}

}  // namespace

Scalar Scalar::of_int(std::int64_t value, DType dtype) {
    return Scalar{DType::i64, static_cast<std::uint64_t>(value)}.cast(dtype);
}

Scalar Scalar::of_float(double value, DType dtype) {
    switch (dtype) {
        case DType::f64: return {dtype, std::bit_cast<std::uint64_t>(value)};
        case DType::f32: return {dtype, std::bit_cast<std::uint32_t>(static_cast<float>(value))};
        case DType::f8e4m3:
        case DType::f8e5m2:
        case DType::f16:
        case DType::bf16: return {dtype, encode(value, format_of(dtype))};
        case DType::boolean: return of_bool(value != 0);
        case DType::c64:
        case DType::c128: require_real(dtype); break;
        case DType::i8:
        case DType::i16:
        case DType::i32:
        case DType::i64:
        case DType::u8:
        case DType::u16:
        case DType::u32:
        case DType::u64: break;
    }
    return saturate(value, dtype);
}

Scalar Scalar::read(const void* element, DType dtype) {
    static_assert(std::endian::native == std::endian::little);
    require_real(dtype);
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, static_cast<std::size_t>(size_of(dtype)));
    if (dtype == DType::boolean) return of_bool(bits != 0);
    return {dtype, is_signed(dtype) ? wrap(bits, dtype) : bits};
}

Scalar Scalar::lowest(DType dtype) {
    require_real(dtype);
    if (is_float(dtype)) return of_float(-infinity, dtype);
    return {dtype, is_signed(dtype) ? ~highest(dtype).bits : 0};
}

Scalar Scalar::highest(DType dtype) {
    require_real(dtype);
    if (is_float(dtype)) return of_float(infinity, dtype);
    if (dtype == DType::boolean) return of_bool(true);
    const int value_bits = 8 * size_of(dtype) - (is_signed(dtype) ? 1 : 0);
    return {dtype, ~std::uint64_t{0} >> (64 - value_bits)};
}

double Scalar::as_float() const {
    if (dtype == DType::f64) return std::bit_cast<double>(bits);
    if (dtype == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (is_half(dtype)) return decode(bits, format_of(dtype));
    return is_signed(dtype) ? static_cast<double>(as_int()) : static_cast<double>(bits);
}

Scalar Scalar::cast(DType to) const {
    if (to == dtype) return *this;
    if (is_float(dtype) || to == DType::f64) return of_float(as_float(), to);
    if (to == DType::boolean) return of_bool(bits != 0);
    if (is_integer(to)) return {to, wrap(bits, to)};
    const bool negative = is_signed(dtype) && as_int() < 0;
    return of_float(negative ? -with_sticky_bit(0 - bits) : with_sticky_bit(bits), to);
}

std::string to_string(Scalar value) {
    if (value.dtype == DType::boolean) return value.bits != 0 ? "true" : "false";
    if (is_signed(value.dtype)) return fmt::to_string(value.as_int());
    if (is_unsigned(value.dtype)) return fmt::to_string(value.bits);

    double shown = value.as_float();
    if (std::isnan(shown)) return "nan";
    if (std::isinf(shown)) return shown < 0 ? "-inf" : "inf";
    // By way of a double, so that every type changes to an exponent where Python does.
    if (value.dtype == DType::f32) shown = parse(fmt::to_string(static_cast<float>(shown)));
    // The fewest digits of an 8-bit float would mislead: 448 would show as 500.
    if (is_half(value.dtype) && !is_eight_bit_float(value.dtype)) shown = shortest_decimal(value);
    std::string text = fmt::to_string(shown);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return text;
}

std::string to_string(Scalar real, Scalar imaginary) {
    const std::string second = to_string(imaginary);
    return fmt::format("{}{}{}j", to_string(real), second.starts_with('-') ? "" : "+", second);
}

}  // namespace gk::ir
