#include "compiler/plan/schedule/cuda/products/row_states.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "compiler/ir/folds.hpp"
#include "compiler/plan/schedule/cuda/products/masks.hpp"

namespace gk::plan::cuda {

using namespace ir;

namespace {

/// A value times a positive number of at most 1, which keeps its order and cannot overflow.
struct Shrunk {
    ValueId bare, scale;
};

/// A constant, an argument, or the reciprocal of either.
bool is_shrinking(KernelBuilder& b, ValueId id) {
    constexpr double least = 0x1p-20;
    const bool is_reciprocal = b[id].kind == ValueKind::apply && b[id].op == Op::divide &&
                               b.constant_of(b[id].operands[0]) == Scalar::of_float(1, b.dtype(id));
    const Value& number = b[is_reciprocal ? b[id].operands[1] : id];
    if (number.kind != ValueKind::argument && number.kind != ValueKind::constant) return false;
    Tracer& tracer = b.tracer;
    const Size own = number.kind == ValueKind::argument
                         ? tracer.at(number.immediate)
                         : tracer.constant({number.dtype, number.immediate});
    const auto lies = [&](Op op, double bound) {
        const Size wide = tracer.apply(Op::cast, DType::f64, std::array{own});
        return allows(tracer.apply(op, DType::boolean,
                                   std::array{wide, tracer.constant(Scalar::of_float(bound))}));
    };
    return lies(Op::greater_equal, is_reciprocal ? 1 : least) &&
           lies(Op::less_equal, is_reciprocal ? 1 / least : 1);
}

/// It sees through masks, whose -inf no such number changes.
std::optional<Shrunk> as_shrunk(KernelBuilder& b, ValueId id) {
    Value value = b[id];
    if (value.kind != ValueKind::apply) return std::nullopt;
    for (const int side : {0, 1}) {
        if (value.op == Op::multiply && is_shrinking(b, value.operands[side]))
            return Shrunk{value.operands[1 - side], value.operands[side]};
        if (value.op != Op::select ||
            b.constant_of(value.operands[1 + side]) != Scalar::lowest(value.dtype))
            continue;
        const std::optional<Shrunk> chosen = as_shrunk(b, value.operands[2 - side]);
        if (!chosen) return std::nullopt;
        value.operands[2 - side] = chosen->bare;
        return Shrunk{b.apply(Op::select, value.operands), chosen->scale};
    }
    return std::nullopt;
}

/// Takes a scale that all of them have out of the values, and gives it. That spares each a
/// multiplication.
std::optional<ValueId> take_scale(KernelBuilder& b, Values& all) {
    std::optional<ValueId> scale;
    Values bare;
    for (const ValueId id : all) {
        const std::optional<Shrunk> own = as_shrunk(b, id);
        if (!own || scale.value_or(own->scale) != own->scale) return std::nullopt;
        scale = own->scale;
        bare.push_back(own->bare);
    }
    all = std::move(bare);
    return scale;
}

}  // namespace

ValueId RowStates::carry(ValueId initial) {
    carried_.push_back({grid_.given(b_.dtype(initial)), grid_.keep(initial)});
    return carried_.back().state;
}

void RowStates::set_next(ValueId state, ValueId next) {
    std::ranges::find(carried_, state, &Carried::state)->next = grid_.keep(next);
}

Values RowStates::of_quad(Fold fold, Values state) {
    fold.appended = fold.combined;
    for (int bit = 1; bit < program::quad; bit *= 2) {
        const ValueId bits = b_.constant(Scalar::of_int(bit, DType::i32));
        Values theirs;
        for (const ValueId part : state)
            theirs.push_back(b_.apply(Op::exchange, b_.dtype(part), {part, bits}));
        state = append(b_, fold, state, theirs);
    }
    return state;
}

Values RowStates::add_plain(const Fold& original, Copier& copy, std::deque<Point>& points) {
    const Fold narrow = copy.without_inputs(original);
    const Fold fold = widened(b_, narrow).value_or(narrow);
    std::vector<PointState> states;
    for (Point& point : points) states.push_back({point.copy(original.inputs), point.valid});
    Values state;
    for (const ValueId part : fold.identity) state.push_back(carry(part));
    const Values next =
        append(b_, fold, state, cast_like(b_, fold_points(b_, narrow, states), fold.identity));
    for (std::size_t part = 0; part < state.size(); ++part) set_next(state[part], next[part]);
    return cast_like(b_, of_quad(fold, state), narrow.identity);
}

RowStates::Exponents RowStates::exponents_of(ValueId x, DType element, std::deque<Point>& points) {
    const std::vector<Value>& values = grid_.work.kernel.values;
    const Value& whole = values[x];
    const Scalar lowest = Scalar::lowest(whole.dtype);
    const Value masked_out{ValueKind::constant, whole.dtype, {}, lowest.bits};
    ValueId bare = x;
    ValueId needs_masks = b_.constant(Scalar::of_bool(false));
    for (const bool truth : {false, true}) {
        if (whole.kind != ValueKind::apply || whole.op != Op::select ||
            values[whole.operands[truth ? 1 : 2]] != masked_out)
            continue;
        if (const auto may = may_be(grid_, rows_, points_, whole.operands[0], truth)) {
            needs_masks = *may;
            bare = whole.operands[truth ? 2 : 1];
        }
    }
    if (points[0].valid) {
        const ValueId is_whole = b_.less(points_.first + (points_.length - 1), points_.side.size);
        needs_masks = b_.apply(Op::bit_or, {needs_masks, b_.apply(Op::bit_not, {is_whole})});
    }

    Values pairs;
    for (Point& point : points) {
        const ValueId own = point.copy(x);
        pairs.push_back(point.copy(bare));
        pairs.push_back(point.valid ? b_.select(*point.valid, own, b_.constant(lowest)) : own);
    }
    const ValueId one = b_.number(1, whole.dtype);
    Exponents exponents{.scale = is_half(element) ? take_scale(b_, pairs).value_or(one) : one};
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
        const bool has_mask = pairs[i] != pairs[i + 1];
        exponents.of_points.push_back(has_mask ? grid_.given(whole.dtype) : pairs[i]);
        if (has_mask)
            masked_[grid_.keep(needs_masks)].push_back(
                {exponents.of_points.back(), grid_.keep(pairs[i]), grid_.keep(pairs[i + 1])});
    }
    return exponents;
}

/// The exponentials are relative to a *base*. For halves it is the top so far. Wider types would
/// show the roundings of many small rises, so their base follows the top only in leaps.
RowStates::Weights RowStates::weights_of(const Fold& fold, DType element, Copier& copy,
                                         std::deque<Point>& points) {
    const DType type = grid_.work.kernel.values[fold.inputs[0]].dtype;
    const ValueId lowest = b_.constant(Scalar::lowest(type));
    const auto [xs, scale] = exponents_of(fold.inputs[0], element, points);
    const ValueId one = b_.number(1, type);
    const ValueId rate = b_.apply(Op::multiply, {fold.rate ? copy(*fold.rate) : one, scale});
    // While all is -inf, a finite base keeps the gap from being NaN.
    const auto exponential = [&](ValueId x, ValueId base) {
        const ValueId least_finite = b_.constant({type, Scalar::lowest(type).bits - 1});
        const ValueId gap =
            b_.apply(Op::subtract, {x, b_.apply(Op::maximum, {base, least_finite})});
        if (!is_half(element)) return b_.apply(Op::exp, {b_.apply(Op::multiply, {gap, rate})});
        const ValueId in_bits =
            b_.apply(Op::multiply, {rate, b_.number(std::numbers::log2e, type)});
        return b_.apply(Op::exp2, type, {b_.apply(Op::multiply, {gap, in_bits})}, MathMode::fast);
    };

    std::vector<PointState> tops;
    for (const ValueId x : xs) tops.push_back({{x}});
    const Fold maximum = standard_fold(b_, Combiner::maximum, type);
    const ValueId top = carry(lowest);
    Weights weights{fold.inputs[0], fold.rate, b_.apply(Op::multiply, {top, scale})};
    const ValueId next_top =
        append(b_, maximum, {top}, of_quad(maximum, fold_points(b_, maximum, tops)))[0];
    set_next(top, next_top);
    ValueId base = top;
    ValueId next_base = next_top;
    weights.last_scaling = one;
    if (!is_half(element)) {
        base = carry(lowest);
        const ValueId rise =
            b_.apply(Op::multiply, {b_.apply(Op::subtract, {next_top, base}), rate});
        const ValueId leap = b_.number(grid_.work.tuning.products.accuracy.leap, type);
        next_base = b_.select(b_.apply(Op::greater, {rise, leap}), next_top, base);
        set_next(base, next_base);
        weights.last_scaling = exponential(base, top);
    }
    weights.scaling = exponential(base, next_base);
    for (const ValueId x : xs) weights.of_points.push_back(exponential(x, next_base));
    return weights;
}

ValueId RowStates::add_weighted_sum(ValueId weight, const Weights& weights,
                                    std::deque<Point>& points) {
    const DType type = b_.dtype(weights.top);
    const bool is_constant = grid_.work.kernel.values[weight].kind == ValueKind::constant;
    std::vector<PointState> terms;
    for (Point& point : points) {
        const ValueId term =
            b_.apply(Op::multiply, {weights.of_points[terms.size()], point.copy(weight)});
        terms.push_back({{term}, is_constant ? std::nullopt : point.valid});
    }
    const Fold narrow = standard_fold(b_, Combiner::sum, type);
    const Fold sum = widened(b_, narrow).value_or(narrow);
    const ValueId total = carry(sum.identity[0]);
    const Values step =
        cast_like(b_, {weights.scaling, fold_points(b_, narrow, terms)[0]}, sum.identity);
    set_next(total, b_.apply(Op::fma, {total, step[0], step[1]}));
    return b_.apply(Op::multiply, {b_.cast(of_quad(sum, {total})[0], type), weights.last_scaling});
}

RowStates::Share RowStates::share_of(const Product& product, const Weights* weights,
                                     std::deque<Point>& points) {
    const DType type = product.sum_type();
    Share share;
    if (weights != nullptr) share.scaling = grid_.keep(weights->scaling);
    for (Point& point : points) {
        std::optional<ValueId> weight;
        if (weights != nullptr) weight = weights->of_points[share.left.size()];
        ValueId factor = grid_.multiplied(point.copy, product.left, type, weight);
        if (point.valid && factor != weight)
            factor = b_.select(*point.valid, factor, b_.number(0, type));
        share.left.push_back(grid_.keep(factor));
    }
    return share;
}

RowStates::Row RowStates::add_row(Copier& copy, std::deque<Point>& points) {
    const std::vector<Fold>& folds = grid_.work.kernel.folds;
    std::deque<Weights> all;
    const auto weights_for = [&](const Fold& fold) -> const Weights* {
        const auto known = std::ranges::find_if(all, [&](const Weights& each) {
            return each.x == fold.inputs[0] && each.rate == fold.rate;
        });
        return fold.kind == Fold::Kind::exponentials && known != all.end() ? &*known : nullptr;
    };
    Row row;
    for (const FoldedProducts::Second& second : found_.seconds) {
        const Fold& fold = folds[second.fold];
        if (fold.sums_exponentials() && weights_for(fold) == nullptr)
            all.push_back(weights_of(fold, second.product.element, copy, points));
        row.shares.push_back(share_of(second.product, weights_for(fold), points));
    }
    for (std::size_t index = 0; index < folds.size(); ++index) {
        const Fold& fold = folds[index];
        const auto is_second = [&](std::size_t part) {
            return std::ranges::any_of(found_.seconds, [&](const FoldedProducts::Second& second) {
                return second.fold == index && second.part == part;
            });
        };
        const Weights* const weights = weights_for(fold);
        if (weights == nullptr) {
            const DType type = grid_.work.kernel.values[fold.inputs[0]].dtype;
            row.states.push_back(is_second(0) ? Values{b_.number(1, type)}
                                              : add_plain(fold, copy, points));
            continue;
        }
        Values& state = row.states.emplace_back(Values{weights->top});
        for (std::size_t part = 1; part < fold.inputs.size(); ++part) {
            state.push_back(is_second(part)
                                ? weights->last_scaling
                                : add_weighted_sum(fold.inputs[part], *weights, points));
        }
    }
    return row;
}

void RowStates::declare(MatrixWriter& writer) {
    for (const Carried& each : carried_) {
        variables_.push_back(writer.block.variable("state", writer.place(each.initial)));
        writer.bind(each.state, variables_.back());
    }
}

void RowStates::apply_masks(MatrixWriter& writer) const {
    for (const auto& [is_needed, all] : masked_) {
        Expressions variables;
        Values wholes;
        for (const auto& [given, bare, whole] : all) {
            variables.push_back(writer.block.variable("exponent", writer.place(bare)));
            writer.bind(given, variables.back());
            wholes.push_back(whole);
        }
        writer.block.when(writer.place(is_needed),
                          [&] { writer.block.assign(variables, writer.place(wholes)); });
    }
}

void RowStates::advance(MatrixWriter& writer) const {
    Values next;
    for (const Carried& each : carried_) next.push_back(each.next);
    writer.block.assign(variables_, writer.place(next));
}

}  // namespace gk::plan::cuda
