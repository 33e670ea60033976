// The table of elementwise operations, shared by the checker, the folder and the printers.
//
// In the IR nothing converts implicitly: an operation's operands all have one type, except for
// `select`'s condition. Only `cast`, `bitcast` and `select` take or give halves. A cast to an
// 8-bit float saturates, but `f8e5m2` keeps its infinities, so that moving them loses none.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "compiler/ir/scalar.hpp"

namespace gk::ir {

enum class MathMode : std::uint8_t {
    standard,
    exact,
    fast,
    // Of a `multiply` alone, whose type in the language is that half. It is done in `f32`, but
    // where such products are added up, their factors may first be rounded to the half.
    of_f16,
    of_bf16,
};

/// The half that a product's factors may be rounded to, if there is one.
inline std::optional<DType> factor_type(MathMode mode) {
    if (mode == MathMode::of_f16) return DType::f16;
    return mode == MathMode::of_bf16 ? std::optional(DType::bf16) : std::nullopt;
}

/// From "default", "exact" or "fast". Throws std::invalid_argument for any other name.
MathMode math_mode_named(std::string_view name);
std::string_view name_of(MathMode mode);

// clang-format off
enum class Op : std::uint8_t {
    cast, bitcast, select,
    add, subtract, multiply, divide, floor_divide, modulo, pow, negate, fma,
    // On `bool` the first four are the logical operations.
    bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right, popcount,
    equal, not_equal, less, less_equal, greater, greater_equal,
    abs, sign, minimum, maximum, floor, ceil, trunc, round, copysign, isnan, isinf, isfinite,
    sqrt, rsqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p,
    sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
    hypot, erf, erfc, erfinv, lgamma,
    // (u64 seed, u64 position) to u32 and to f32. Lowering expands them into `philox_low` and so on.
    bits_at, normal_at,
    // Graphs only: two floats to a complex number, and its parts. GraphBuilder turns all other work
    // on complex numbers into these.
    complex, real, imag,
    // Kernels only. (u64 seed, u64 counter) to words 0 and 1, or 2 and 3, as a u64 with the earlier
    // word low; and such a pair of words to the f32 factors of its two normal deviates.
    philox_low, philox_high, normal_radius, normal_cos, normal_sin,
    // Kernels only: (x, multiplier, shift) to the i32 `(x * multiplier) >> shift`, taking 64 bits of
    // the unsigned product; and `/` of an i32 or i64 that is not negative by one that is positive.
    scaled_product, quotient,
    // Scheduled kernels only: (x, i32 bits) to the x of the thread in this warp whose number differs
    // in those bits. All of the warp's threads must come to it.
    exchange,
};
// clang-format on

/// How the checker types an operation's operands and result.
enum class TypeRule : std::uint8_t {
    arithmetic,  ///< promoted; `bool` alone is done in i64
    ordering,    ///< promoted; `bool` stays
    floating,    ///< promoted, and integers become f32
    rounding,    ///< floats are worked on, and integers pass unchanged
    bitwise,     ///< integers or `bool`
    shift,       ///< integers
    comparison,  ///< promoted, giving `bool`
    predicate,   ///< one float, giving `bool`
    special,     ///< has a rule of its own in the checker, or is not in the language
};

struct OpInfo {
    Op op;
    std::string_view name;  ///< in IR listings, and of the function that generated code calls
    int arity;
    TypeRule rule;
    int cost;  ///< rough count of f32 instructions, for choosing between recomputing and storing
    std::string_view help;  ///< not empty exactly when scripts can call it by `name`
    /// Of floats, in gk: an expression for each operand, after any assignments. The operands are a,
    /// b and c, and the result is y.
    std::string_view derivatives = {};
};

const OpInfo& info(Op op);
std::span<const OpInfo> all_ops();

/// Whether `evaluate` knows the operation: all do but the random and the complex ones,
/// `scaled_product` and `exchange`.
bool is_foldable(Op op);

/// The operation on the host, with the language's meaning: it wraps, and never traps.
Scalar evaluate(Op op, DType result, std::span<const Scalar> operands);

}  // namespace gk::ir
