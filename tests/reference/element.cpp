#include "tests/reference/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace gk::reference {
namespace {

using ir::DType;
using ir::Op;
using ir::Scalar;

/// CUDA documents no float function as worse than 10 ulp, but lgamma near its zeros.
constexpr double function_ulps = 10;

double ulp(double value, DType type) {
    return epsilon(type) * std::max(std::abs(value), smallest(type));
}

std::array<std::uint32_t, 4> philox(std::uint64_t seed, std::uint64_t counter) {
    std::array<std::uint32_t, 4> x{std::uint32_t(counter), std::uint32_t(counter >> 32), 0, 0};
    std::array<std::uint32_t, 2> key{std::uint32_t(seed), std::uint32_t(seed >> 32)};
    for (int round = 0; round < 10; ++round) {
        const std::uint64_t a = 0xD2511F53ULL * x[0];
        const std::uint64_t b = 0xCD9E8D57ULL * x[2];
        x = {std::uint32_t(b >> 32) ^ x[1] ^ key[0], std::uint32_t(b),
             std::uint32_t(a >> 32) ^ x[3] ^ key[1], std::uint32_t(a)};
        key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
    }
    return x;
}

Element random(Op op, std::uint64_t seed, std::uint64_t position) {
    const std::array<std::uint32_t, 4> words = philox(seed, position / 4);
    if (op == Op::bits_at) return {{DType::u32, words[position % 4]}};
    const double radius = std::sqrt(-2 * std::log1p(-std::ldexp(words[position & 2] >> 8, -24)));
    const double angle = 2 * std::numbers::pi * std::ldexp(words[position % 4 | 1] >> 8, -24);
    return {Scalar::of_float(radius * (position % 2 == 0 ? std::cos(angle) : std::sin(angle)),
                             DType::f32),
            1e-5};
}

/// What the operation adds to the radius of a finite result when its operands are exact.
double own_error(Op op, Scalar result, std::span<const Element> operands) {
    const double value = result.as_float();
    const double a = operands.front().number();
    const double b = operands.back().number();
    // A product may stay unrounded within a fused multiply-add.
    if (op == Op::multiply) {
        const bool is_exact =
            std::fma(a, b, -value) == 0 &&
            (std::abs(value) > smallest(result.dtype) / epsilon(result.dtype) || a == 0 || b == 0);
        return is_exact ? 0 : ulp(value, result.dtype);
    }
    if (op == Op::lgamma)
        return 16 * function_ulps * ulp(std::max(std::abs(value), 1.0), result.dtype);
    return op > Op::sqrt || op == Op::pow ? function_ulps * ulp(value, result.dtype) : 0;
}

/// Whether the extremes of the result lie at the corners of the operands' ranges, however wide.
bool is_monotonic(Op op) {
    constexpr std::array monotonic{
        Op::cast,       Op::add,     Op::subtract,      Op::multiply, Op::negate, Op::fma,
        Op::abs,        Op::minimum, Op::maximum,       Op::floor,    Op::ceil,   Op::trunc,
        Op::round,      Op::exp,     Op::tanh,          Op::erf,      Op::atan,   Op::less,
        Op::less_equal, Op::greater, Op::greater_equal, Op::isnan,    Op::isinf,  Op::isfinite};
    return std::ranges::count(monotonic, op) > 0;
}

/// Whether a right answer may be anywhere, though the corners agree.
bool is_undecided(Op op, DType result, std::span<const Element> operands) {
    const Element& a = operands.front();
    const Element& b = operands.back();
    if (op == Op::equal || op == Op::not_equal)
        return std::abs(a.number() - b.number()) <= a.radius + b.radius;
    if (op == Op::cast && result == DType::boolean) return std::abs(a.number()) <= a.radius;
    if (op == Op::bitcast || op == Op::modulo || op == Op::floor_divide) return true;
    if (op == Op::pow || op == Op::lgamma) {
        if (a.number() < 0) return true;
    }
    if (op == Op::divide) return b.radius > 1e-2 * std::abs(b.number());
    const bool is_periodic = op == Op::sin || op == Op::cos || op == Op::tan;
    if (op == Op::tan && std::abs(std::cos(a.number())) <= 4 * a.radius) return true;
    return !is_monotonic(op) && std::ranges::any_of(operands, [&](const Element& x) {
        return x.radius > 1e-2 * (is_periodic ? 1 : std::abs(x.number()));
    });
}

/// The farthest that the result moves when the operands go to the ends of their ranges.
double spread(Op op, Scalar centre, std::span<const Element> operands) {
    double farthest = 0;
    for (unsigned corner = 0; corner < 1U << operands.size(); ++corner) {
        std::array<Scalar, 3> moved;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            const Element& x = operands[i];
            const double reach = x.radius + ulp(x.number(), x.value.dtype);
            moved[i] = x.radius == 0 ? x.value
                                     : Scalar::of_float(
                                           x.number() + ((corner >> i & 1) != 0 ? reach : -reach),
                                           x.value.dtype);
        }
        const Scalar other =
            ir::evaluate(op, centre.dtype, std::span(moved).first(operands.size()));
        if (other == centre || (std::isnan(other.as_float()) && std::isnan(centre.as_float())))
            continue;
        const double distance = std::abs(other.as_float() - centre.as_float());
        if (!is_float(centre.dtype) || !std::isfinite(distance)) return anything;
        farthest = std::max(farthest, distance);
    }
    return is_float(centre.dtype) && std::isfinite(centre.as_float())
               ? farthest + ulp(centre.as_float(), centre.dtype)
               : 0;
}

}  // namespace

double epsilon(DType type) {
    return type == DType::f64      ? 0x1p-52
           : type == DType::f32    ? 0x1p-23
           : type == DType::f16    ? 0x1p-10
           : type == DType::f8e4m3 ? 0x1p-3
           : type == DType::f8e5m2 ? 0x1p-2
                                   : 0x1p-7;
}

double largest(DType type) { return type == DType::f64 ? 0x1p1022 : 0x1p126; }

double smallest(DType type) {
    if (type == DType::f8e4m3) return 0x1p-6;
    if (type == DType::f16 || type == DType::f8e5m2) return 0x1p-14;
    return type == DType::f64 ? 0x1p-1022 : 0x1p-126;
}

bool Element::admits(Scalar found) const {
    if (!is_known() || found == value) return true;
    if (!is_float(value.dtype)) return false;
    if (std::isnan(number())) return std::isnan(found.as_float());
    return radius > 0 && std::abs(found.as_float() - number()) <= radius;
}

Element perhaps_rounded(Element x, DType half) {
    const bool is_kept = x.radius == 0 && x.value.cast(half).cast(DType::f32) == x.value;
    if (is_kept || !std::isfinite(x.number())) return x;
    const double most = std::abs(x.number()) + x.radius;
    const bool may_overflow = std::isinf(Scalar::of_float(most, half).as_float());
    x.radius = may_overflow ? anything : x.radius + ulp(most, half) / 2;
    return x;
}

Element apply(Op op, DType result, std::span<const Element> operands) {
    const Element unknown{{result, 0}, anything};
    if (op == Op::select)
        return !operands[0].is_known() ? unknown : operands[operands[0].value.bits != 0 ? 1 : 2];
    if (!std::ranges::all_of(operands, &Element::is_known)) return unknown;
    if (op == Op::bits_at || op == Op::normal_at)
        return random(op, operands[0].value.bits, operands[1].value.bits);
    // Devices differ in the bits of a NaN.
    if ((op == Op::bitcast || op == Op::copysign) && std::isnan(operands.back().number()))
        return unknown;

    std::array<Scalar, 3> values;
    std::ranges::transform(operands, values.begin(), &Element::value);
    Element element{ir::evaluate(op, result, std::span(values).first(operands.size()))};
    if (std::ranges::any_of(operands, [](const Element& x) { return x.radius > 0; })) {
        if (is_undecided(op, result, operands)) return unknown;
        element.radius = spread(op, element.value, operands);
    }
    if (!is_float(result)) return element;
    if (std::isfinite(element.number())) {
        element.radius += own_error(op, element.value, operands);
    } else if (op == Op::multiply && std::isfinite(operands[0].number()) &&
               std::isfinite(operands[1].number())) {
        return unknown;
    }
    return element;
}

}  // namespace gk::reference
