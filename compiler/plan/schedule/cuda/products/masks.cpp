#include "compiler/plan/schedule/cuda/products/masks.hpp"

#include <cmath>
#include <limits>

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// An answer that is absent is "it may".
using Maybe = std::optional<ValueId>;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();
/// A mask lies near a fold's input, and values that share operands would be visited many times.
constexpr int most_visits = 200;

class MaskReader {
public:
    MaskReader(MatrixGrid& grid, const Stretch& rows, const Stretch& points)
        : kernel_(grid.work.kernel),
          b_(grid.builder),
          dependence_(dependence_of(kernel_)),
          copy_(grid.copier(grid.of_batch)) {
        for (const auto& axis : grid.of_batch.axes) batch_ |= AxisSet{1} << axis.first;
        for (const Stretch* stretch : {&rows, &points}) {
            if (stretch->side.axes.size() > 1) continue;
            axes_[stretch->side.axes[0].id] = {b_.value(stretch->first),
                                               b_.value(stretch->first + (stretch->length - 1))};
        }
    }

    Maybe may_count() {
        Maybe any = b_.constant(Scalar::of_bool(false));
        for (const Fold& fold : kernel_.folds) any = either(any, may_change(fold));
        return any;
    }

    /// Whether the condition may have that value anywhere in the rectangle.
    Maybe may_be(ValueId id, bool truth) {
        if (is_fixed(id)) return truth ? copy_(id) : b_.apply(Op::bit_not, {copy_(id)});
        const Value* const value = operation(id);
        if (value == nullptr) return std::nullopt;
        const ValueId first = value->operands.front();
        const ValueId last = value->operands.back();
        const Op op = value->op;
        if (op == Op::bit_not) return may_be(first, !truth);
        if (op == Op::bit_and || op == Op::bit_or) {
            const Maybe one = may_be(first, truth);
            const Maybe other = may_be(last, truth);
            return truth == (op == Op::bit_and) ? b_.both(one, other) : either(one, other);
        }
        if (op == Op::less || op == Op::greater_equal)
            return truth == (op == Op::less) ? may_precede(first, Op::less, last)
                                             : may_precede(last, Op::less_equal, first);
        if (op == Op::greater || op == Op::less_equal)
            return truth == (op == Op::greater) ? may_precede(last, Op::less, first)
                                                : may_precede(first, Op::less_equal, last);
        if (op != (truth ? Op::equal : Op::not_equal)) return std::nullopt;
        const Maybe one = may_precede(first, Op::less_equal, last);
        return b_.both(one, may_precede(last, Op::less_equal, first));
    }

private:
    struct Bounds {
        ValueId least = 0;
        ValueId most = 0;
    };

    Maybe either(Maybe a, Maybe b) {
        return a && b ? Maybe(b_.apply(Op::bit_or, {*a, *b})) : std::nullopt;
    }

    /// Null unless it is an operation, or if too much has been read.
    const Value* operation(ValueId id) {
        const Value& value = kernel_.values[id];
        return value.kind == ValueKind::apply && ++visits_ <= most_visits ? &value : nullptr;
    }

    /// Whether the block has just one value of it.
    [[nodiscard]] bool is_fixed(ValueId id) const {
        return (dependence_[id].axes & ~batch_) == 0 && dependence_[id].variables.empty();
    }

    Maybe may_change(const Fold& fold) {
        const Value& start = kernel_.values[fold.identity[0]];
        const Value& step = kernel_.values[fold.appended[0]];
        const bool is_extreme = fold.inputs.size() == 1 && step.kind == ValueKind::apply &&
                                (step.op == Op::maximum || step.op == Op::minimum) &&
                                step.operands == Values{fold.earlier[0], fold.later[0]};
        if (start.kind != ValueKind::constant ||
            !(is_extreme || fold.sums_exponentials() || fold.kind == Fold::Kind::float_sum))
            return std::nullopt;
        return may_differ(fold.inputs[0], Scalar{start.dtype, start.immediate}.as_float());
    }

    /// Whether the value may be other than that number anywhere in the rectangle.
    Maybe may_differ(ValueId id, double number) {
        const Value& value = kernel_.values[id];
        if (!is_float(value.dtype)) return std::nullopt;
        if (is_fixed(id))
            return b_.apply(Op::not_equal, {copy_(id), b_.number(number, value.dtype)});
        if (operation(id) == nullptr) return std::nullopt;
        const ValueId first = value.operands.front();
        const ValueId last = value.operands.back();
        if (value.op == Op::select) {
            const Maybe chosen =
                b_.both(may_be(first, true), may_differ(value.operands[1], number));
            return either(chosen, b_.both(may_be(first, false), may_differ(last, number)));
        }
        if (value.op == Op::exp && number == 0) return may_differ(first, minus_infinity);
        const bool scales = value.op == Op::multiply || value.op == Op::divide;
        if (scales && std::isinf(number) && is_fixed(last)) {
            const Maybe is_positive =
                b_.both(b_.apply(Op::greater, {copy_(last), b_.number(0, value.dtype)}),
                        b_.apply(Op::isfinite, {copy_(last)}));
            return either(may_differ(first, number), b_.apply(Op::bit_not, {*is_positive}));
        }
        // A place that is ruled out stays so, whatever its other operand holds.
        if (value.op == Op::subtract && std::isinf(number) && !is_fixed(first))
            return may_differ(first, number);
        if (value.op == (number == 0 ? Op::multiply : Op::add) &&
            (number == 0 || std::isinf(number))) {
            const Maybe by_first = is_fixed(first) ? std::nullopt : may_differ(first, number);
            return b_.both(by_first, is_fixed(last) ? std::nullopt : may_differ(last, number));
        }
        return std::nullopt;
    }

    Maybe may_precede(ValueId a, Op comparison, ValueId b) {
        const std::optional<Bounds> low = bounds(a);
        const std::optional<Bounds> high = bounds(b);
        if (!low || !high) return std::nullopt;
        return either(b_.apply(comparison, {low->least, high->most}), has_wrapped_);
    }

    /// Of a signed integer.
    std::optional<Bounds> bounds(ValueId id) {
        const Value& value = kernel_.values[id];
        if (value.dtype != DType::i64 && value.dtype != DType::i32) return std::nullopt;
        if (is_fixed(id)) return Bounds{copy_(id), copy_(id)};
        if (value.kind == ValueKind::axis && axes_.contains(value.immediate))
            return axes_.at(value.immediate);
        if (value.kind == ValueKind::affine) return bounds_of_sum(value);
        if (operation(id) == nullptr) return std::nullopt;
        const std::optional<Bounds> a = bounds(value.operands.front());
        const std::optional<Bounds> b = bounds(value.operands.back());
        if (!a || !b) return std::nullopt;
        const std::optional<Bounds> own = bounds_of(value, *a, *b);
        if (own)
            has_wrapped_ = either(has_wrapped_, b_.apply(Op::greater, {own->least, own->most}));
        return own;
    }

    std::optional<Bounds> bounds_of_sum(const Value& sum) {
        Affine least = b_.affine(copy_(sum.operands[0]));
        Affine most = least;
        for (std::size_t i = 1; i < sum.operands.size(); i += 2) {
            const Size factor = size_of_value(kernel_, sum.operands[i], b_.tracer);
            std::optional<Bounds> term = bounds(sum.operands[i + 1]);
            if (!term) return std::nullopt;
            if (holds(factor < 0)) std::swap(term->least, term->most);
            least += b_.affine(term->least) * factor;
            most += b_.affine(term->most) * factor;
        }
        return Bounds{b_.value(least), b_.value(most)};
    }

    std::optional<Bounds> bounds_of(const Value& value, Bounds a, Bounds b) {
        const Op op = value.op;
        const auto of = [&](Op own, ValueId x, ValueId y) { return b_.apply(own, {x, y}); };
        const auto negated = [&](ValueId x) { return b_.apply(Op::negate, {x}); };
        const std::optional<Scalar> divisor =
            b.least == b.most ? b_.constant_of(b.least) : std::nullopt;
        if (op == Op::cast && value.dtype == DType::i64)
            return Bounds{b_.cast(a.least, value.dtype), b_.cast(a.most, value.dtype)};
        if (op == Op::add || op == Op::minimum || op == Op::maximum ||
            (op == Op::floor_divide && divisor && divisor->as_int() > 0))
            return Bounds{of(op, a.least, b.least), of(op, a.most, b.most)};
        if (op == Op::subtract) return Bounds{of(op, a.least, b.most), of(op, a.most, b.least)};
        if (op == Op::negate) return Bounds{negated(a.most), negated(a.least)};
        if (op != Op::abs) return std::nullopt;
        return Bounds{of(Op::maximum, a.least, negated(a.most)),
                      of(Op::maximum, a.most, negated(a.least))};
    }

    const Kernel& kernel_;
    KernelBuilder& b_;
    std::vector<Dependence> dependence_;
    Copier copy_;
    AxisSet batch_ = 0;
    std::map<std::uint32_t, Bounds> axes_;
    /// Some integer has overflowed within the rectangle, so its bounds say nothing.
    Maybe has_wrapped_ = b_.constant(Scalar::of_bool(false));
    int visits_ = 0;
};

}  // namespace

std::optional<ValueId> may_count(MatrixGrid& grid, const Stretch& rows, const Stretch& points) {
    // The block's threads could see different values of an array that is being written.
    if (grid.work.accesses.reads_what_it_writes) return std::nullopt;
    const Maybe answer = MaskReader(grid, rows, points).may_count();
    return answer && !grid.builder.constant_of(*answer) ? answer : std::nullopt;
}

std::optional<ValueId> may_be(MatrixGrid& grid, const Stretch& rows, const Stretch& points,
                              ValueId condition, bool truth) {
    if (grid.work.accesses.reads_what_it_writes) return std::nullopt;
    return MaskReader(grid, rows, points).may_be(condition, truth);
}

}  // namespace gk::plan::cuda
