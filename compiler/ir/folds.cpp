#include "compiler/ir/folds.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"

namespace gk::ir {
namespace {

/// A chain lets `a * b + c` fuse, and a tree of short chains keeps the rounding error logarithmic.
constexpr std::size_t chain_length = 8;

Fold with_identity(KernelBuilder& b, Values identity) {
    Fold fold{.identity = std::move(identity)};
    for (const ValueId part : fold.identity) {
        fold.earlier.push_back(b.variable(b.dtype(part), 2 * fold.earlier.size()));
        fold.later.push_back(b.variable(b.dtype(part), 2 * fold.later.size() + 1));
    }
    return fold;
}

Fold by_operation(KernelBuilder& b, Op op, Scalar identity) {
    Fold fold = with_identity(b, {b.constant(identity)});
    fold.combined = fold.appended = {b.apply(op, {fold.earlier[0], fold.later[0]})};
    if (op == Op::add && is_float(identity.dtype)) fold.kind = Fold::Kind::float_sum;
    return fold;
}

/// A row that never beats the identity's value gives position 0, which is right.
Fold position_fold(KernelBuilder& b, bool greatest, DType type) {
    Fold fold = with_identity(
        b,
        {b.constant(greatest ? Scalar::lowest(type) : Scalar::highest(type)), b.value(b.fixed(0))});
    const auto beats = [&](const Values& x, const Values& y) {
        if (!is_float(type)) return b.apply(greatest ? Op::greater : Op::less, {x[0], y[0]});
        const ValueId no_better =
            b.apply(greatest ? Op::less_equal : Op::greater_equal, {x[0], y[0]});
        return *b.both(b.apply(Op::bit_not, {no_better}), b.apply(Op::equal, {y[0], y[0]}));
    };
    const auto choose = [&](ValueId later_wins) {
        return Values{b.select(later_wins, fold.later[0], fold.earlier[0]),
                      b.select(later_wins, fold.later[1], fold.earlier[1])};
    };
    const ValueId better = beats(fold.later, fold.earlier);
    const ValueId wins_a_tie = *b.both(b.apply(Op::bit_not, {beats(fold.earlier, fold.later)}),
                                       b.apply(Op::less, {fold.later[1], fold.earlier[1]}));
    fold.appended = choose(better);
    fold.combined = choose(b.apply(Op::bit_or, {better, wins_a_tie}));
    return fold;
}

/// Chan's formula.
Fold deviation_fold(KernelBuilder& b, DType type) {
    const ValueId zero = b.number(0, type);
    Fold fold = with_identity(b, {zero, zero, zero});
    const Values& x = fold.earlier;
    const Values& y = fold.later;
    const ValueId count = b.apply(Op::add, {x[0], y[0]});
    const ValueId gap = b.apply(Op::subtract, {y[1], x[1]});
    const ValueId share =
        b.apply(Op::divide, {y[0], b.apply(Op::maximum, {count, b.number(1, type)})});
    const ValueId shift = b.apply(Op::multiply, {gap, share});
    const ValueId between = b.apply(Op::multiply, {b.apply(Op::multiply, {gap, x[0]}), shift});
    fold.kind = Fold::Kind::deviation;
    fold.combined = fold.appended = {count, b.apply(Op::add, {x[1], shift}),
                                     b.apply(Op::add, {b.apply(Op::add, {x[2], y[2]}), between})};
    return fold;
}

Values tree(KernelBuilder& b, const Fold& fold, std::span<const Values> states) {
    if (states.size() > chain_length) {
        const std::size_t half = states.size() / 2;
        const Values first = tree(b, fold, states.first(half));
        return append(b, fold, first, tree(b, fold, states.subspan(half)));
    }
    Values state = states[0];
    for (const Values& next : states.subspan(1)) state = append(b, fold, state, next);
    return state;
}

/// Neighbours that are valid together are masked once.
Values fold_masked(KernelBuilder& b, const Fold& fold, std::span<const PointState> points) {
    std::vector<Values> runs;
    for (std::size_t next = 0; next < points.size();) {
        const std::optional<ValueId> valid = points[next].valid;
        std::vector<Values> run;
        for (; next < points.size() && points[next].valid == valid; ++next)
            run.push_back(points[next].state);
        Values& state = runs.emplace_back(tree(b, fold, run));
        for (std::size_t part = 0; valid && part < state.size(); ++part) {
            state[part] = b.select(*valid, state[part], fold.identity[part]);
        }
    }
    return tree(b, fold, runs);
}

/// Two passes over values that are at hand: their mean, then the distances from it.
Values deviation_of(KernelBuilder& b, std::span<const PointState> points) {
    const DType type = b.dtype(points[0].state[0]);
    const Fold sum = standard_fold(b, Combiner::sum, type);
    const auto total = [&](const std::function<ValueId(const Values&)>& term) {
        std::vector<PointState> terms;
        for (const PointState& point : points) terms.push_back({{term(point.state)}, point.valid});
        return fold_masked(b, sum, terms)[0];
    };
    const ValueId count = total([](const Values& state) { return state[0]; });
    const ValueId mean = b.apply(Op::divide, {total([](const Values& state) { return state[1]; }),
                                              b.apply(Op::maximum, {count, b.number(1, type)})});
    return {count, mean, total([&](const Values& state) {
                const ValueId distance = b.apply(Op::subtract, {state[1], mean});
                return b.apply(Op::multiply, {distance, distance});
            })};
}

}  // namespace

Fold standard_fold(KernelBuilder& builder, Combiner combiner, DType type) {
    switch (combiner) {
        case Combiner::sum: return by_operation(builder, Op::add, Scalar::of_int(0, type));
        case Combiner::product: return by_operation(builder, Op::multiply, Scalar::of_int(1, type));
        case Combiner::minimum: return by_operation(builder, Op::minimum, Scalar::highest(type));
        case Combiner::maximum: return by_operation(builder, Op::maximum, Scalar::lowest(type));
        case Combiner::deviation: return deviation_fold(builder, type);
        default: return position_fold(builder, combiner == Combiner::argmax, type);
    }
}

Values append(KernelBuilder& builder, const Fold& fold, const Values& earlier,
              const Values& later) {
    Copier inlined(builder, builder.kernel);
    inlined.replace(fold.earlier, earlier);
    inlined.replace(fold.later, later);
    return inlined(fold.appended);
}

Values fold_points(KernelBuilder& builder, const Fold& fold, std::span<const PointState> points) {
    // Points that are batches themselves have a count other than 1.
    const bool are_single = std::ranges::all_of(points, [&](const PointState& point) {
        const std::optional<Scalar> count = builder.constant_of(point.state[0]);
        return count && count->as_float() == 1;
    });
    if (fold.kind == Fold::Kind::deviation && are_single && points.size() > 1)
        return deviation_of(builder, points);
    return fold_masked(builder, fold, points);
}

std::optional<Fold> widened(KernelBuilder& builder, const Fold& fold) {
    if (fold.kind == Fold::Kind::general || fold.is_scan ||
        builder.dtype(fold.identity[0]) != DType::f32)
        return std::nullopt;
    return standard_fold(builder,
                         fold.kind == Fold::Kind::float_sum ? Combiner::sum : Combiner::deviation,
                         DType::f64);
}

Values cast_like(KernelBuilder& builder, Values values, const Values& like) {
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = builder.cast(values[i], builder.dtype(like[i % like.size()]));
    return values;
}

}  // namespace gk::ir
