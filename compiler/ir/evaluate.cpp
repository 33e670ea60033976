// The table's operations on the host. Integers are worked on in 64 bits and then wrapped, and
// floats in f64 and then rounded, which gives f32's + - * / and sqrt their exact results.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "compiler/ir/op.hpp"

namespace gk::ir {
namespace {

[[noreturn]] void undefined(Op op, DType type) {
    throw std::logic_error(std::string(info(op).name) + " cannot be evaluated for " +
                           std::string(name_of(type)));
}

template <typename T>
bool compare(Op op, T a, T b) {
    switch (op) {
        case Op::equal: return a == b;
        case Op::not_equal: return a != b;
        case Op::less: return a < b;
        case Op::less_equal: return a <= b;
        case Op::greater: return a > b;
        default: return a >= b;
    }
}

template <typename T>
struct Division {
    T quotient;
    T remainder;
};

Division<std::uint64_t> floor_division(Scalar a, Scalar b) {
    if (b.bits == 0) return {0, 0};
    if (!is_signed(a.dtype)) return {a.bits / b.bits, a.bits % b.bits};
    if (b.as_int() == -1) return {0 - a.bits, 0};
    const auto quotient = static_cast<std::uint64_t>(a.as_int() / b.as_int());
    const std::uint64_t remainder = a.bits - quotient * b.bits;
    const bool signs_differ = (a.as_int() < 0) != (b.as_int() < 0);
    if (remainder != 0 && signs_differ) return {quotient - 1, remainder + b.bits};
    return {quotient, remainder};
}

/// As Python does it: the remainder is exact, and the quotient agrees with it.
template <typename T>
Division<double> floor_division(T a, T b) {
    T remainder = std::fmod(a, b);
    if (b == 0) return {a / b, remainder};
    T quotient = (a - remainder) / b;
    if (remainder != 0 && (b < 0) != (remainder < 0)) {
        remainder += b;
        quotient -= 1;
    }
    const T whole = std::floor(quotient);
    const T nearest = quotient - whole > T{0.5} ? whole + 1 : whole;
    return {quotient == 0 ? std::copysign(T{0}, a / b) : nearest,
            remainder == 0 ? std::copysign(T{0}, b) : remainder};
}

std::uint64_t power(Scalar base, Scalar exponent) {
    const bool reciprocal = is_signed(exponent.dtype) && exponent.as_int() < 0;
    if (reciprocal && base.as_int() != 1 && base.as_int() != -1) return 0;
    std::uint64_t result = 1;
    for (std::uint64_t x = base.bits, n = exponent.bits; n != 0; x *= x, n /= 2) {
        if (n % 2 != 0) result *= x;
    }
    return result;
}

std::uint64_t on_integers(Op op, Scalar a, Scalar b) {
    const bool has_sign = is_signed(a.dtype);
    const bool negative = has_sign && a.as_int() < 0;
    const bool less = has_sign ? a.as_int() < b.as_int() : a.bits < b.bits;
    switch (op) {
        case Op::add: return a.bits + b.bits;
        case Op::subtract: return a.bits - b.bits;
        case Op::multiply: return a.bits * b.bits;
        case Op::quotient:
        case Op::floor_divide: return floor_division(a, b).quotient;
        case Op::modulo: return floor_division(a, b).remainder;
        case Op::pow: return power(a, b);
        case Op::negate: return 0 - a.bits;
        case Op::bit_and: return a.bits & b.bits;
        case Op::bit_or: return a.bits | b.bits;
        case Op::bit_xor: return a.bits ^ b.bits;
        case Op::bit_not: return a.dtype == DType::boolean ? a.bits ^ 1 : ~a.bits;
        case Op::shift_left: return b.bits < 64 ? a.bits << b.bits : 0;
        case Op::shift_right:
            if (negative) return b.bits < 64 ? ~(~a.bits >> b.bits) : ~std::uint64_t{0};
            return b.bits < 64 ? a.bits >> b.bits : 0;
        case Op::popcount:
            return static_cast<std::uint64_t>(std::popcount(a.bits << (64 - 8 * size_of(a.dtype))));
        case Op::abs: return negative ? 0 - a.bits : a.bits;
        case Op::sign: return negative ? ~std::uint64_t{0} : std::min<std::uint64_t>(a.bits, 1);
        case Op::minimum: return less ? a.bits : b.bits;
        case Op::maximum: return less ? b.bits : a.bits;
        case Op::floor:
        case Op::ceil:
        case Op::trunc:
        case Op::round: return a.bits;
        default: undefined(op, a.dtype);
    }
}

/// Newton's method from above the root. In the tails it solves log(erfc(x)) = log(1 - |y|), which
/// loses no digits and is nearly a parabola.
double erfinv(double y) {
    const double magnitude = std::abs(y);
    if (magnitude == 1) return y * std::numeric_limits<double>::infinity();
    const double tail = 1 - magnitude;
    double x = std::sqrt(-std::log1p(-magnitude * magnitude));
    for (int step = 0; step < 6; ++step) {
        const double slope = 2 * std::numbers::inv_sqrtpi * std::exp(-x * x);
        const double excess = magnitude < 0.5 ? std::erf(x) - magnitude
                                              : std::erfc(x) * std::log(tail / std::erfc(x));
        x -= excess / slope;
    }
    return std::copysign(x, y);
}

double of_one_float(Op op, double x) {
    int gamma_sign = 0;
    switch (op) {
        case Op::negate: return -x;
        case Op::abs: return std::abs(x);
        case Op::sign: return x == 0 || std::isnan(x) ? std::abs(x) : std::copysign(1, x);
        case Op::floor: return std::floor(x);
        case Op::ceil: return std::ceil(x);
        case Op::trunc: return std::trunc(x);
        case Op::round: return std::nearbyint(x);
        case Op::sqrt: return std::sqrt(x);
        case Op::rsqrt: return 1 / std::sqrt(x);
        case Op::cbrt: return static_cast<double>(std::cbrt(static_cast<long double>(x)));
        case Op::exp: return std::exp(x);
        case Op::exp2: return std::exp2(x);
        case Op::expm1: return std::expm1(x);
        case Op::log: return std::log(x);
        case Op::log2: return std::log2(x);
        case Op::log10: return std::log10(x);
        case Op::log1p: return std::log1p(x);
        case Op::sin: return std::sin(x);
        case Op::cos: return std::cos(x);
        case Op::tan: return std::tan(x);
        case Op::asin: return std::asin(x);
        case Op::acos: return std::acos(x);
        case Op::atan: return std::atan(x);
        case Op::sinh: return std::sinh(x);
        case Op::cosh: return std::cosh(x);
        case Op::tanh: return std::tanh(x);
        case Op::asinh: return std::asinh(x);
        case Op::acosh: return std::acosh(x);
        case Op::atanh: return std::atanh(x);
        case Op::erf: return std::erf(x);
        case Op::erfc: return std::erfc(x);
        case Op::erfinv: return erfinv(x);
        case Op::lgamma: return lgamma_r(x, &gamma_sign);
        default: undefined(op, DType::f64);
    }
}

/// `T` is the operands' own type, for the operations in which f64 would round differently.
template <typename T>
double on_floats(Op op, std::span<const Scalar> operands) {
    const double a = operands.front().as_float();
    const double b = operands[operands.size() > 1 ? 1 : 0].as_float();
    switch (op) {
        case Op::add: return a + b;
        case Op::subtract: return a - b;
        case Op::multiply: return a * b;
        case Op::divide: return a / b;
        case Op::floor_divide: return floor_division(T(a), T(b)).quotient;
        case Op::modulo: return floor_division(T(a), T(b)).remainder;
        case Op::pow: return std::pow(a, b);
        case Op::fma: return std::fma(T(a), T(b), T(operands[2].as_float()));
        case Op::minimum: return a < b || std::isnan(a) || (a == b && std::signbit(a)) ? a : b;
        case Op::maximum: return a > b || std::isnan(a) || (a == b && std::signbit(b)) ? a : b;
        case Op::copysign: return std::copysign(a, b);
        case Op::atan2: return std::atan2(a, b);
        case Op::hypot: return std::hypot(a, b);
        default: return of_one_float(op, a);
    }
}

}  // namespace

Scalar evaluate(Op op, DType result, std::span<const Scalar> operands) {
    const Scalar a = operands.front();
    const Scalar b = operands.back();
    if (op >= Op::equal && op <= Op::greater_equal) {
        if (is_signed(a.dtype)) return Scalar::of_bool(compare(op, a.as_int(), b.as_int()));
        if (is_float(a.dtype)) return Scalar::of_bool(compare(op, a.as_float(), b.as_float()));
        return Scalar::of_bool(compare(op, a.bits, b.bits));
    }
    switch (op) {
        case Op::cast: return a.cast(result);
        case Op::bitcast: return Scalar::read(&a.bits, result);
        case Op::select: return operands[a.bits != 0 ? 1 : 2];
        case Op::isnan: return Scalar::of_bool(std::isnan(a.as_float()));
        case Op::isinf: return Scalar::of_bool(std::isinf(a.as_float()));
        case Op::isfinite: return Scalar::of_bool(std::isfinite(a.as_float()));
        default: break;
    }
    if (a.dtype == DType::f64) return Scalar::of_float(on_floats<double>(op, operands), result);
    if (is_float(a.dtype)) return Scalar::of_float(on_floats<float>(op, operands), result);
    const Scalar wide{DType::i64, on_integers(op, a, b)};
    return result == DType::i64 ? wide : wide.cast(result);
}

}  // namespace gk::ir
