#include "compiler/ir/folds.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/exponential_folds.hpp"

namespace gk::ir {
namespace {

/// A chain lets `a * b + c` fuse, and a tree of short chains keeps the rounding error logarithmic.
constexpr std::size_t chain_length = 8;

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
    fold.kind = Fold::Kind::position;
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
    const ValueId share = b.apply(
        Op::divide, type, {y[0], b.apply(Op::maximum, {count, b.number(1, type)})}, MathMode::fast);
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

/// One term of each point, folded by a built-in combiner.
ValueId fold_terms(KernelBuilder& b, Combiner combiner, std::span<const PointState> points,
                   const std::function<ValueId(const Values&)>& term) {
    std::vector<PointState> terms;
    for (const PointState& point : points) terms.push_back({{term(point.state)}, point.valid});
    return fold_masked(b, standard_fold(b, combiner, b.dtype(terms[0].state[0])), terms)[0];
}

/// Once the batch's top is known, each point is scaled just once.
Values exponentials_of(KernelBuilder& b, const Fold& fold, std::span<const PointState> points) {
    const Exponentials sums(fold);
    Values state{
        fold_terms(b, Combiner::maximum, points, [](const Values& own) { return own[0]; })};
    std::vector<PointState> raised;
    for (const PointState& point : points)
        raised.push_back({sums.raised(b, point.state, state[0]), point.valid});
    for (std::size_t part = 1; part < fold.identity.size(); ++part)
        state.push_back(
            fold_terms(b, Combiner::sum, raised, [&](const Values& own) { return own[part]; }));
    return state;
}

/// An i32 that was cast from at most 16 bits has room for this many more.
constexpr int spare_bits = 15;
constexpr std::int64_t spare_mask = (1 << spare_bits) - 1;

bool fits_one_key(const KernelBuilder& b, const PointState& point) {
    const Value& value = b[point.state[0]];
    if (value.kind != ValueKind::apply || value.op != Op::cast || value.dtype != DType::i32)
        return false;
    const DType source = b.dtype(value.operands[0]);
    const std::optional<Scalar> position = b.constant_of(point.state[1]);
    return !is_float(source) && size_of(source) <= 2 && position && position->bits <= spare_mask;
}

/// With each position packed below its value, one minimum or maximum chooses both.
Values position_by_keys(KernelBuilder& b, const Fold& fold, std::span<const PointState> points) {
    const bool greatest = b.constant_of(fold.identity[0]) == Scalar::lowest(DType::i32);
    const auto number = [&](std::int64_t n) { return b.constant(Scalar::of_int(n, DType::i32)); };
    // The first of equal values must have the best key.
    const auto ranked = [&](ValueId position) {
        return b.apply(Op::bit_xor, {position, number(greatest ? spare_mask : 0)});
    };
    const ValueId best = fold_terms(
        b, greatest ? Combiner::maximum : Combiner::minimum, points, [&](const Values& state) {
            return b.apply(Op::add, {b.apply(Op::shift_left, {state[0], number(spare_bits)}),
                                     ranked(b.cast(state[1], DType::i32))});
        });
    return cast_like(b,
                     {b.apply(Op::shift_right, {best, number(spare_bits)}),
                      ranked(b.apply(Op::bit_and, {best, number(spare_mask)}))},
                     fold.identity);
}

/// Distances from the first point are the same at each step, so they cost no instruction.
Values position_of(KernelBuilder& b, const Fold& fold, std::span<const PointState> points) {
    const Affine first = b.affine(points[0].state[1]);
    std::vector<PointState> relative;
    for (const PointState& point : points) {
        const Affine distance = b.affine(point.state[1]) - first;
        if (point.valid || !distance.terms.empty()) return fold_masked(b, fold, points);
        relative.push_back({{point.state[0], b.value(distance)}});
    }
    const bool packs = std::ranges::all_of(
        relative, [&](const PointState& point) { return fits_one_key(b, point); });
    const Values best =
        packs ? position_by_keys(b, fold, relative) : fold_masked(b, fold, relative);
    return {best[0], b.apply(Op::add, {points[0].state[1], best[1]})};
}

/// Two passes over values that are at hand: their mean, then the distances from it.
Values deviation_of(KernelBuilder& b, std::span<const PointState> points) {
    const DType type = b.dtype(points[0].state[0]);
    const auto total = [&](const auto& term) { return fold_terms(b, Combiner::sum, points, term); };
    const ValueId count = total([](const Values& state) { return state[0]; });
    const ValueId mean = b.apply(Op::divide, {total([](const Values& state) { return state[1]; }),
                                              b.apply(Op::maximum, {count, b.number(1, type)})});
    return {count, mean, total([&](const Values& state) {
                const ValueId distance = b.apply(Op::subtract, {state[1], mean});
                return b.apply(Op::multiply, {distance, distance});
            })};
}

}  // namespace

Fold with_identity(KernelBuilder& builder, Values identity) {
    Fold fold{.identity = std::move(identity)};
    for (const ValueId part : fold.identity) {
        fold.earlier.push_back(builder.variable(builder.dtype(part), 2 * fold.earlier.size()));
        fold.later.push_back(builder.variable(builder.dtype(part), 2 * fold.later.size() + 1));
    }
    return fold;
}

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

Fold restarting(KernelBuilder& builder, Fold fold) {
    const std::size_t parts = fold.identity.size();
    const ValueId earlier = builder.variable(DType::boolean, 2 * parts);
    const ValueId later = builder.variable(DType::boolean, 2 * parts + 1);
    for (Values* results : {&fold.combined, &fold.appended}) {
        for (std::size_t i = 0; i < parts; ++i)
            (*results)[i] = builder.select(later, fold.later[i], (*results)[i]);
        results->push_back(builder.apply(Op::bit_or, {earlier, later}));
    }
    fold.kind = Fold::Kind::general;
    fold.identity.push_back(builder.constant(Scalar::of_bool(false)));
    fold.earlier.push_back(earlier);
    fold.later.push_back(later);
    return fold;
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
    const auto is_single = [&](const PointState& point) {
        const std::optional<Scalar> count = builder.constant_of(point.state[0]);
        return count && count->as_float() == 1;
    };
    if (fold.kind == Fold::Kind::position && points.size() > 2)
        return position_of(builder, fold, points);
    if (fold.kind == Fold::Kind::deviation && points.size() > 1 &&
        std::ranges::all_of(points, is_single))
        return deviation_of(builder, points);
    if (fold.sums_exponentials() && points.size() > 1)
        return exponentials_of(builder, fold, points);
    return fold_masked(builder, fold, points);
}

std::optional<Fold> widened(KernelBuilder& builder, const Fold& fold) {
    if (fold.kind == Fold::Kind::general || fold.kind == Fold::Kind::position ||
        builder.dtype(fold.identity[0]) != DType::f32)
        return std::nullopt;
    if (fold.sums_exponentials()) return Exponentials(fold).fold(builder, DType::f32, DType::f64);
    Fold wide = standard_fold(
        builder, fold.kind == Fold::Kind::float_sum ? Combiner::sum : Combiner::deviation,
        DType::f64);
    wide.is_scan = fold.is_scan;
    return wide;
}

Values cast_like(KernelBuilder& builder, Values values, const Values& like) {
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = builder.cast(values[i], builder.dtype(like[i % like.size()]));
    return values;
}

}  // namespace gk::ir
