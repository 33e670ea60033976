#include "compiler/ir/op.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace gk::ir {
namespace {

using enum TypeRule;

/// By reflection, ten steps of its recurrence, and then the asymptotic series.
constexpr std::string_view digamma = R"(
    z = 1 - a if a < 0 else a
    steps = 1/z + 1/(z+1) + 1/(z+2) + 1/(z+3) + 1/(z+4) + 1/(z+5) + 1/(z+6) + 1/(z+7) + 1/(z+8)
    w = z + 10
    s = 1 / (w * w)
    series = s * (1/12 - s * (1/120 - s * (1/252 - s * (1/240 - s * (1/132 - s * 691/32760)))))
    log(w) - 0.5 / w - series - steps - 1/(z+9) - (pi / tan(pi * (a - round(a))) if a < 0 else 0))";

constexpr std::array table{
    OpInfo{Op::cast, "cast", 1, special, 1,
           "cast(x, dtype): x in that element type. Floats truncate and saturate; integers wrap."},
    OpInfo{Op::bitcast, "bitcast", 1, special, 0,
           "bitcast(x, dtype): x's bits, read as another element type of the same width."},
    OpInfo{Op::select, "select", 3, special, 1, ""},
    OpInfo{Op::add, "add", 2, arithmetic, 1, "", "1; 1"},
    OpInfo{Op::subtract, "subtract", 2, arithmetic, 1, "", "1; -1"},
    OpInfo{Op::multiply, "multiply", 2, arithmetic, 1, "", "b; a"},
    OpInfo{Op::divide, "divide", 2, floating, 8, "", "1 / b; -y / b"},
    OpInfo{Op::floor_divide, "floor_divide", 2, arithmetic, 30, "", "0; 0"},
    OpInfo{Op::modulo, "modulo", 2, arithmetic, 30, "", "1; -floor_divide(a, b)"},
    OpInfo{Op::pow, "pow", 2, arithmetic, 50, "pow(x, y): x to the power y, the same as x ** y.",
           "b * pow(a, b - 1) if b != 0 else 0; y * log(a) if a != 0 else 0"},
    OpInfo{Op::negate, "negate", 1, arithmetic, 1, "", "-1"},
    OpInfo{Op::fma, "fma", 3, floating, 1, "fma(a, b, c): a * b + c, rounded once.", "b; a; 1"},
    OpInfo{Op::bit_and, "bit_and", 2, bitwise, 1, ""},
    OpInfo{Op::bit_or, "bit_or", 2, bitwise, 1, ""},
    OpInfo{Op::bit_xor, "bit_xor", 2, bitwise, 1, ""},
    OpInfo{Op::bit_not, "bit_not", 1, bitwise, 1, ""},
    OpInfo{Op::shift_left, "shift_left", 2, shift, 2, ""},
    OpInfo{Op::shift_right, "shift_right", 2, shift, 2, ""},
    OpInfo{Op::popcount, "popcount", 1, shift, 2,
           "popcount(x): how many of x's two's-complement bits are set."},
    OpInfo{Op::equal, "equal", 2, comparison, 1, ""},
    OpInfo{Op::not_equal, "not_equal", 2, comparison, 1, ""},
    OpInfo{Op::less, "less", 2, comparison, 1, ""},
    OpInfo{Op::less_equal, "less_equal", 2, comparison, 1, ""},
    OpInfo{Op::greater, "greater", 2, comparison, 1, ""},
    OpInfo{Op::greater_equal, "greater_equal", 2, comparison, 1, ""},
    OpInfo{Op::abs, "abs", 1, arithmetic, 1, "abs(x): the absolute value.", "sign(a)"},
    OpInfo{Op::sign, "sign", 1, arithmetic, 3, "sign(x): -1, 0 or 1; NaN for NaN.", "0"},
    OpInfo{Op::minimum, "minimum", 2, ordering, 1, "minimum(a, b): the smaller; NaN if either is.",
           "1 if a < b else 0.5 if a == b else 0; 1 if b < a else 0.5 if a == b else 0"},
    OpInfo{Op::maximum, "maximum", 2, ordering, 1, "maximum(a, b): the larger; NaN if either is.",
           "1 if a > b else 0.5 if a == b else 0; 1 if b > a else 0.5 if a == b else 0"},
    OpInfo{Op::floor, "floor", 1, rounding, 2, "floor(x): x rounded down.", "0"},
    OpInfo{Op::ceil, "ceil", 1, rounding, 2, "ceil(x): x rounded up.", "0"},
    OpInfo{Op::trunc, "trunc", 1, rounding, 2, "trunc(x): x rounded toward zero.", "0"},
    OpInfo{Op::round, "round", 1, rounding, 2,
           "round(x): the nearest whole number; halves go to the even one.", "0"},
    OpInfo{Op::copysign, "copysign", 2, floating, 1, "copysign(x, y): x's magnitude with y's sign.",
           "sign(a) * copysign(1, b); 0"},
    OpInfo{Op::isnan, "isnan", 1, predicate, 1, "isnan(x): whether x is NaN."},
    OpInfo{Op::isinf, "isinf", 1, predicate, 1, "isinf(x): whether x is inf or -inf."},
    OpInfo{Op::isfinite, "isfinite", 1, predicate, 1,
           "isfinite(x): whether x is neither infinite nor NaN."},
    OpInfo{Op::sqrt, "sqrt", 1, floating, 8, "sqrt(x): the square root.", "0.5 / y"},
    OpInfo{Op::rsqrt, "rsqrt", 1, floating, 4, "rsqrt(x): 1 / sqrt(x).", "-0.5 * y / a"},
    OpInfo{Op::cbrt, "cbrt", 1, floating, 20, "cbrt(x): the cube root.", "1 / (3 * y * y)"},
    OpInfo{Op::exp, "exp", 1, floating, 10, "exp(x): e to the power x.", "y"},
    OpInfo{Op::exp2, "exp2", 1, floating, 5, "exp2(x): 2 to the power x.", "y * log(2)"},
    OpInfo{Op::expm1, "expm1", 1, floating, 25, "expm1(x): exp(x) - 1, accurate near 0.", "exp(a)"},
    OpInfo{Op::log, "log", 1, floating, 22, "log(x): the natural logarithm.", "1 / a"},
    OpInfo{Op::log2, "log2", 1, floating, 25, "log2(x): the logarithm to base 2.",
           "1 / (a * log(2))"},
    OpInfo{Op::log10, "log10", 1, floating, 25, "log10(x): the logarithm to base 10.",
           "1 / (a * log(10))"},
    OpInfo{Op::log1p, "log1p", 1, floating, 25, "log1p(x): log(1 + x), accurate near 0.",
           "1 / (1 + a)"},
    OpInfo{Op::sin, "sin", 1, floating, 25, "sin(x): the sine of x radians.", "cos(a)"},
    OpInfo{Op::cos, "cos", 1, floating, 25, "cos(x): the cosine of x radians.", "-sin(a)"},
    OpInfo{Op::tan, "tan", 1, floating, 30, "tan(x): the tangent of x radians.", "1 + y * y"},
    OpInfo{Op::asin, "asin", 1, floating, 25, "asin(x): the inverse sine, in radians.",
           "rsqrt((1 - a) * (1 + a))"},
    OpInfo{Op::acos, "acos", 1, floating, 25, "acos(x): the inverse cosine, in radians.",
           "-rsqrt((1 - a) * (1 + a))"},
    OpInfo{Op::atan, "atan", 1, floating, 20, "atan(x): the inverse tangent, in radians.",
           "1 / (1 + a * a)"},
    OpInfo{Op::atan2, "atan2", 2, floating, 40,
           "atan2(y, x): the angle of the point (x, y), from -pi to pi.",
           "h = hypot(a, b); b / h / h; -a / h / h"},
    OpInfo{Op::sinh, "sinh", 1, floating, 25, "sinh(x): the hyperbolic sine.", "cosh(a)"},
    OpInfo{Op::cosh, "cosh", 1, floating, 15, "cosh(x): the hyperbolic cosine.", "sinh(a)"},
    OpInfo{Op::tanh, "tanh", 1, floating, 18, "tanh(x): the hyperbolic tangent.",
           "s = 1 / cosh(a); s * s"},
    OpInfo{Op::asinh, "asinh", 1, floating, 45, "asinh(x): the inverse hyperbolic sine.",
           "1 / hypot(a, 1)"},
    OpInfo{Op::acosh, "acosh", 1, floating, 45, "acosh(x): the inverse hyperbolic cosine.",
           "rsqrt(a - 1) * rsqrt(a + 1)"},
    OpInfo{Op::atanh, "atanh", 1, floating, 35, "atanh(x): the inverse hyperbolic tangent.",
           "1 / ((1 - a) * (1 + a))"},
    OpInfo{Op::hypot, "hypot", 2, floating, 20,
           "hypot(x, y): sqrt(x*x + y*y), without overflow on the way.",
           "a / y if y != 0 else 0; b / y if y != 0 else 0"},
    OpInfo{Op::erf, "erf", 1, floating, 25, "erf(x): the error function.",
           "2 / sqrt(pi) * exp(-a * a)"},
    OpInfo{Op::erfc, "erfc", 1, floating, 45, "erfc(x): 1 - erf(x), accurate for large x.",
           "-2 / sqrt(pi) * exp(-a * a)"},
    OpInfo{Op::erfinv, "erfinv", 1, floating, 25, "erfinv(x): the inverse of erf.",
           "sqrt(pi) / 2 * exp(y * y)"},
    OpInfo{Op::lgamma, "lgamma", 1, floating, 80,
           "lgamma(x): the logarithm of the gamma function's magnitude.", digamma},
    OpInfo{Op::bits_at, "bits_at", 2, special, 60,
           "bits_at(seed, i): the random u32 at position i of that seed's stream."},
    OpInfo{Op::normal_at, "normal_at", 2, special, 100,
           "normal_at(seed, i): the standard normal f32 at position i of that seed's stream."},
    OpInfo{Op::complex, "complex", 2, special, 0, ""},
    OpInfo{Op::real, "real", 1, special, 0, ""},
    OpInfo{Op::imag, "imag", 1, special, 0, ""},
    OpInfo{Op::philox_low, "philox_low", 2, special, 30, ""},
    OpInfo{Op::philox_high, "philox_high", 2, special, 30, ""},
    OpInfo{Op::normal_radius, "normal_radius", 1, special, 16, ""},
    OpInfo{Op::normal_cos, "normal_cos", 1, special, 6, ""},
    OpInfo{Op::normal_sin, "normal_sin", 1, special, 6, ""},
    OpInfo{Op::scaled_product, "scaled_product", 3, special, 2, ""},
    OpInfo{Op::quotient, "quotient", 2, special, 4, ""},
    OpInfo{Op::exchange, "exchange", 2, special, 2, ""},
};

constexpr bool has_every_op_in_order() {
    for (std::size_t i = 0; i < table.size(); ++i) {
        if (table[i].op != static_cast<Op>(i)) return false;
    }
    return table.back().op == Op::exchange;
}
static_assert(has_every_op_in_order());

}  // namespace

const OpInfo& info(Op op) { return table[static_cast<std::size_t>(op)]; }

std::string_view name_of(MathMode mode) {
    return mode == MathMode::exact ? "exact" : mode == MathMode::fast ? "fast" : "default";
}

MathMode math_mode_named(std::string_view name) {
    for (const MathMode mode : {MathMode::standard, MathMode::exact, MathMode::fast}) {
        if (name == name_of(mode)) return mode;
    }
    throw std::invalid_argument("there is no math mode '" + std::string(name) +
                                "': choose default, exact or fast");
}

std::span<const OpInfo> all_ops() { return table; }

bool is_foldable(Op op) { return op < Op::bits_at || op == Op::quotient; }

}  // namespace gk::ir
