#include "compiler/ir/product_folds.hpp"

#include <cmath>
#include <limits>

#include "compiler/ir/folds.hpp"

namespace gk::ir {
namespace {

/// The layout of f32 or f64.
struct FloatFormat {
    explicit FloatFormat(DType type)
        : bits(type == DType::f32 ? DType::i32 : DType::i64),
          fraction_bits(type == DType::f32 ? 23 : 52),
          bias(type == DType::f32 ? 127 : 1023) {}

    DType bits;
    std::int64_t fraction_bits;
    std::int64_t bias;
};

ValueId integer(KernelBuilder& b, std::int64_t value, DType type = DType::i64) {
    return b.constant(Scalar::of_int(value, type));
}

/// x times 2 to the exponent, rounded once if x lies from 1 to 2.
ValueId scaled(KernelBuilder& b, ValueId x, ValueId exponent) {
    const DType type = b.dtype(x);
    const FloatFormat format(type);
    // Three factors reach from the least subnormal to past the greatest number.
    const std::int64_t reach = format.bias - 1;
    const auto limited = [&](ValueId value, std::int64_t most) {
        const DType own = b.dtype(value);
        return b.apply(Op::minimum, {b.apply(Op::maximum, {value, integer(b, -most, own)}),
                                     integer(b, most, own)});
    };
    const auto power = [&](ValueId step) {
        const ValueId field = b.apply(Op::add, {step, integer(b, format.bias, DType::i32)});
        return b.apply(Op::bitcast, type,
                       {b.apply(Op::shift_left, {b.cast(field, format.bits),
                                                 integer(b, format.fraction_bits, format.bits)})});
    };
    ValueId left = b.cast(limited(exponent, 3 * reach), DType::i32);
    for (int factor = 0; factor < 3; ++factor) {
        const ValueId step = limited(left, reach);
        x = b.apply(Op::multiply, {x, power(step)});
        left = b.apply(Op::subtract, {left, step});
    }
    return x;
}

/// The state of the product of two such states.
Values multiplied(KernelBuilder& b, std::span<const ValueId> x, std::span<const ValueId> y) {
    const DType type = b.dtype(x[0]);
    const ValueId product = b.apply(Op::multiply, {x[0], y[0]});
    const ValueId carries =
        b.apply(Op::greater_equal, {b.apply(Op::abs, {product}), b.number(2, type)});
    return {b.select(carries, b.apply(Op::multiply, {product, b.number(0.5, type)}), product),
            b.apply(Op::add, {b.apply(Op::add, {x[1], y[1]}), b.cast(carries, DType::i64)})};
}

/// A product of factors past f64's range takes any f32 but 0 past its own, so it may stop there.
ValueId saturating_product(KernelBuilder& b, ValueId x, ValueId y) {
    const ValueId product = b.apply(Op::multiply, {x, y});
    const ValueId largest = b.number(std::numeric_limits<double>::max(), DType::f64);
    return b.select(b.apply(Op::isinf, {product}), b.apply(Op::copysign, {largest, product}),
                    product);
}

}  // namespace

Fold product_fold(KernelBuilder& builder, DType type) {
    Fold fold = with_identity(builder, {builder.number(1, type), integer(builder, 0)});
    fold.combined = fold.appended = multiplied(builder, fold.earlier, fold.later);
    return fold;
}

Values product_state(KernelBuilder& builder, ValueId x) {
    KernelBuilder& b = builder;
    const DType type = b.dtype(x);
    const FloatFormat format(type);
    const auto number = [&](std::int64_t value) { return integer(b, value, format.bits); };
    constexpr int subnormal_shift = 64;
    const ValueId is_tiny =
        b.apply(Op::less, {b.apply(Op::abs, {x}), b.number(std::ldexp(1, 1 - format.bias), type)});
    const ValueId normal = b.select(
        is_tiny, b.apply(Op::multiply, {x, b.number(std::ldexp(1, subnormal_shift), type)}), x);

    const std::int64_t field_mask = 2 * format.bias + 1;
    const ValueId bits = b.apply(Op::bitcast, format.bits, {normal});
    const ValueId field = b.apply(
        Op::bit_and,
        {b.apply(Op::shift_right, {bits, number(format.fraction_bits)}), number(field_mask)});
    const ValueId significand = b.apply(
        Op::bit_or, {b.apply(Op::bit_and, {bits, number(~(field_mask << format.fraction_bits))}),
                     number(format.bias << format.fraction_bits)});
    // Zero, inf and NaN stand for themselves, whatever the exponent.
    const ValueId is_ordinary =
        *b.both(b.apply(Op::isfinite, {x}), b.apply(Op::not_equal, {x, b.number(0, type)}));
    const ValueId offset =
        b.select(is_tiny, number(-format.bias - subnormal_shift), number(-format.bias));
    return {b.select(is_ordinary, b.apply(Op::bitcast, type, {significand}), x),
            b.cast(b.apply(Op::add, {field, offset}), DType::i64)};
}

ValueId product_result(KernelBuilder& builder, const Values& state) {
    return scaled(builder, state[0], state[1]);
}

Fold recurrence_fold(KernelBuilder& builder, DType type) {
    KernelBuilder& b = builder;
    const DType working = is_float(type) ? DType::f64 : type;
    Values identity{b.number(0, working), b.number(1, working)};
    if (type == DType::f64) identity.push_back(integer(b, 0));
    Fold fold = with_identity(b, identity);
    const Values& first = fold.earlier;
    const Values& then = fold.later;
    if (type == DType::f64) {
        const Values factor =
            multiplied(b, std::span(first).subspan(1), std::span(then).subspan(1));
        // Halved, so that the significand alone cannot make it overflow.
        const ValueId half = b.apply(Op::multiply, {then[1], b.number(0.5, working)});
        const ValueId carried = scaled(b, b.apply(Op::multiply, {first[0], half}),
                                       b.apply(Op::add, {then[2], integer(b, 1)}));
        fold.combined = {b.apply(Op::add, {carried, then[0]}), factor[0], factor[1]};
    } else {
        fold.combined = {b.apply(Op::add, {b.apply(Op::multiply, {then[1], first[0]}), then[0]}),
                         is_float(type) ? saturating_product(b, first[1], then[1])
                                        : b.apply(Op::multiply, {first[1], then[1]})};
    }
    fold.appended = fold.combined;
    return fold;
}

Values recurrence_state(KernelBuilder& builder, ValueId a, ValueId b) {
    const DType type = builder.dtype(b);
    if (!is_float(type)) return {b, a};
    if (type == DType::f32) return {builder.cast(b, DType::f64), builder.cast(a, DType::f64)};
    const Values factor = product_state(builder, a);
    return {b, factor[0], factor[1]};
}

}  // namespace gk::ir
