#include "compiler/passes/reach/numbers.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace gk::passes::reach {

using ir::DType;
using ir::Op;

Number either(const Number& a, const Number& b) {
    if (a == b) return a;
    return a.is_common() && b.is_common() ? Number{} : Number::varying();
}

Number Lengths::line(Exact slope, Exact offset) const {
    const auto fits = [](Exact value) { return value >= INT64_MIN && value <= INT64_MAX; };
    if (!fits(slope) || !fits(offset) || !fits(slope * most + offset)) return Number::varying();
    return {Number::Kind::linear, ir::Scalar::of_int(static_cast<std::int64_t>(offset)),
            static_cast<std::int64_t>(slope)};
}

std::optional<bool> Lengths::is_less(const Number& a, const Number& b) const {
    const auto at = [&](Exact n) { return a.slope * n + a.offset() < b.slope * n + b.offset(); };
    return at(least) == at(most) ? std::optional(at(least)) : std::nullopt;
}

std::optional<bool> Lengths::compare(Op op, const Number& a, const Number& b) const {
    const auto negated = [](std::optional<bool> answer) {
        return answer ? std::optional(!*answer) : std::nullopt;
    };
    const std::optional<bool> below = is_less(a, b);
    const std::optional<bool> above = is_less(b, a);
    std::optional<bool> differ;
    if (below == true || above == true) differ = true;
    if (below == false && above == false) differ = false;
    switch (op) {
        case Op::less: return below;
        case Op::greater: return above;
        case Op::less_equal: return negated(above);
        case Op::greater_equal: return negated(below);
        case Op::not_equal: return differ;
        case Op::equal: return negated(differ);
        default: return std::nullopt;
    }
}

/// A quotient is found where it is the same for every n, or where the divisor divides the slope.
Number Lengths::divide(Op op, const Number& a, const Number& b) const {
    const auto floor_of = [](Exact x, Exact y) {
        return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
    };
    const auto at = [&](Exact n) {
        return floor_of(a.slope * n + a.offset(), b.slope * n + b.offset());
    };
    if (compare(Op::not_equal, b, Number::of(0)) != true) return Number::varying();
    Number quotient = Number::varying();
    if (b.is_known() && Exact{a.slope} % b.offset() == 0) {
        quotient = line(Exact{a.slope} / b.offset(), floor_of(a.offset(), b.offset()));
    } else if (at(least) == at(most)) {
        // A ratio of two lines is monotonic where the divisor keeps its sign.
        quotient = line(0, at(least));
    }
    return op == Op::floor_divide ? quotient
                                  : apply(Op::subtract, a, apply(Op::multiply, quotient, b));
}

Number Lengths::on_lines(Op op, const Number& a, const Number& b) const {
    switch (op) {
        case Op::add: return line(Exact{a.slope} + b.slope, Exact{a.offset()} + b.offset());
        case Op::subtract: return line(Exact{a.slope} - b.slope, Exact{a.offset()} - b.offset());
        case Op::multiply:
            if (a.slope != 0 && b.slope != 0) return Number::varying();
            return line(Exact{a.slope} * b.offset() + Exact{b.slope} * a.offset(),
                        Exact{a.offset()} * b.offset());
        case Op::floor_divide:
        case Op::modulo: return divide(op, a, b);
        case Op::minimum:
        case Op::maximum:
            if (is_less(b, a) == false) return op == Op::minimum ? a : b;
            if (is_less(a, b) == false) return op == Op::minimum ? b : a;
            return Number::varying();
        default: {
            const std::optional<bool> answer = compare(op, a, b);
            return answer ? Number::of(ir::Scalar::of_bool(*answer)) : Number::varying();
        }
    }
}

Number Lengths::apply(Op op, DType result, std::span<const Number> operands) const {
    if (op == Op::select && operands[0].is_known()) return operands[operands[0].is(0) ? 2 : 1];
    if (std::ranges::all_of(operands, &Number::is_known) && is_foldable(op)) {
        std::vector<ir::Scalar> values;
        for (const Number& operand : operands) values.push_back(operand.base);
        return Number::of(evaluate(op, result, values));
    }
    if (std::ranges::all_of(operands, &Number::is_common)) return {};
    // From here on one operand has a slope, so all of them are i64.
    if (std::ranges::any_of(operands,
                            [](const Number& x) { return x.kind != Number::Kind::linear; }))
        return Number::varying();
    if (op == Op::cast && result == DType::i64) return operands[0];
    if (op == Op::negate) return on_lines(Op::subtract, Number::of(0), operands[0]);
    return operands.size() == 2 ? on_lines(op, operands[0], operands[1]) : Number::varying();
}

Number Lengths::apply(Op op, const Number& a, const Number& b) const {
    return apply(op, DType::i64, std::array{a, b});
}

}  // namespace gk::passes::reach
