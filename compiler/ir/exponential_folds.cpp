#include "compiler/ir/exponential_folds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/ir/folds.hpp"

namespace gk::ir {
namespace {

/// Above this, two terms of the series give exp(x) - 1 to the digits of an f32 near 1.
constexpr double series_limit = -0x1p-8;

bool is_number(const KernelBuilder& b, ValueId id, double number) {
    const std::optional<Scalar> known = b.constant_of(id);
    return known && known->as_float() == number;
}

ValueId times(KernelBuilder& b, ValueId sum, ValueId factor) {
    return is_number(b, sum, 1) ? factor : b.apply(Op::multiply, {sum, factor});
}

ValueId scaled(KernelBuilder& b, ValueId sum, ValueId exponent) {
    return times(b, sum, b.cast(b.apply(Op::exp, {exponent}), b.dtype(sum)));
}

/// Of a lone point. The product's rounding is no worse than the gap's own, so the
/// one instruction for a power of 2 serves.
ValueId lone_exponential(KernelBuilder& b, ValueId gap, std::optional<ValueId> rate) {
    const DType type = b.dtype(gap);
    const ValueId in_bits = b.number(std::numbers::log2e, type);
    const ValueId exponent =
        b.apply(Op::multiply, {gap, rate ? b.apply(Op::multiply, {*rate, in_bits}) : in_bits});
    return b.apply(Op::exp2, type, {exponent},
                   type == DType::f32 ? MathMode::fast : MathMode::standard);
}

/// On rising data, the roundings of many factors just under 1 would add up.
ValueId scaled_often(KernelBuilder& b, ValueId sum, ValueId exponent) {
    const DType type = b.dtype(exponent);
    const ValueId is_near = b.apply(Op::greater, {exponent, b.number(series_limit, type)});
    const ValueId half = b.apply(Op::multiply, {exponent, b.number(0.5, type)});
    const ValueId factor = b.select(is_near, b.apply(Op::fma, {half, exponent, exponent}),
                                    b.apply(Op::exp, {exponent}));
    return b.apply(Op::fma, {sum, b.cast(factor, b.dtype(sum)),
                             b.select(is_near, sum, b.number(0, b.dtype(sum)))});
}

}  // namespace

Exponentials::Exponentials(const Fold& fold)
    : Exponentials(fold.identity.size() - 1, fold.kind == Fold::Kind::exponentials_apart,
                   fold.rate) {
    if (keeps_top_apart) weights /= 2;
}

Fold Exponentials::fold(KernelBuilder& builder, DType type, DType total) const {
    Values identity(1 + weights * (keeps_top_apart ? 2 : 1), builder.number(0, total));
    identity[0] = builder.constant(Scalar::lowest(type));
    Fold fold = with_identity(builder, std::move(identity));
    fold.kind = keeps_top_apart ? Fold::Kind::exponentials_apart : Fold::Kind::exponentials;
    fold.rate = rate;
    const ValueId top = builder.apply(Op::maximum, {fold.earlier[0], fold.later[0]});
    fold.combined = raised(builder, fold.earlier, top, total != type);
    const Values later = raised(builder, fold.later, top);
    for (std::size_t part = 1; part < later.size(); ++part)
        fold.combined[part] = builder.apply(Op::add, {fold.combined[part], later[part]});
    fold.appended = fold.combined;
    return fold;
}

Values Exponentials::point(KernelBuilder& builder, ValueId x, const Values& its_weights) const {
    Values state(keeps_top_apart ? 1 + weights : 1, builder.number(0, builder.dtype(x)));
    state[0] = x;
    state.insert(state.end(), its_weights.begin(), its_weights.end());
    return state;
}

Values Exponentials::raised(KernelBuilder& builder, const Values& state, ValueId top,
                            bool is_long_run) const {
    KernelBuilder& b = builder;
    const DType type = b.dtype(top);
    // While all is -inf, a finite shift keeps the gap from being NaN.
    const ValueId least_finite = b.constant({type, Scalar::lowest(type).bits - 1});
    const ValueId gap =
        b.apply(Op::subtract, {state[0], b.apply(Op::maximum, {top, least_finite})});
    const ValueId exponent = rate ? b.apply(Op::multiply, {gap, *rate}) : gap;
    const auto scale = is_long_run ? scaled_often : scaled;

    const bool is_lone = std::ranges::any_of(std::span(state).subspan(1),
                                             [&](ValueId sum) { return is_number(b, sum, 1); });

    Values result = state;
    result[0] = top;
    for (std::size_t weight = 0; weight < weights; ++weight) {
        const ValueId sum = state[1 + weight];
        if (!keeps_top_apart) {
            result[1 + weight] =
                is_lone ? times(b, sum, lone_exponential(b, gap, rate)) : scale(b, sum, exponent);
            continue;
        }
        const ValueId stays_top = b.apply(Op::equal, {gap, b.number(0, type)});
        const ValueId apart = at_top(state, weight);
        if (is_number(b, sum, 0) && is_number(b, apart, 1)) {
            // For a lone point the exponential is exactly 1 at the top, which spares two choices.
            const ValueId count = result[1 + weights + weight] = b.cast(stays_top, type);
            result[1 + weight] = b.apply(Op::subtract, {lone_exponential(b, gap, rate), count});
            continue;
        }
        const ValueId all = b.apply(Op::add, {sum, apart});
        result[1 + weight] = b.select(stays_top, sum, scale(b, all, exponent));
        result[1 + weights + weight] = b.select(stays_top, apart, b.number(0, b.dtype(apart)));
    }
    return result;
}

ValueId Exponentials::scaled_sum(KernelBuilder& builder, const Values& state, std::size_t weight) {
    const DType type = builder.dtype(state[0]);
    const ValueId has_no_top =
        builder.apply(Op::equal, {state[0], builder.constant(Scalar::lowest(type))});
    return builder.select(has_no_top, builder.number(std::nan(""), type), state[1 + weight]);
}

}  // namespace gk::ir
