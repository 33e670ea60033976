#include "compiler/ir/tracer.hpp"

#include <algorithm>

#include "compiler/ir/hash.hpp"

namespace gk::ir {
namespace {

constexpr std::size_t max_terms = 8;
constexpr std::size_t max_degree = 8;

Size binary(Op op, DType result, Size a, SizeOperand b) {
    return a.tracer->apply(op, result, std::array{a, b.on(*a.tracer)});
}

/// Most index arithmetic adds 0 or multiplies by 1, which needs no look-up.
Size with_neutral(Op op, std::int64_t neutral, Size a, SizeOperand b) {
    const Size other = b.on(*a.tracer);
    if (other.is(neutral)) return a;
    return op != Op::subtract && a.is(neutral) ? other : binary(op, DType::i64, a, other);
}

Size negation(Size condition) {
    return condition.tracer->apply(Op::bit_not, DType::boolean, std::array{condition});
}

std::uint32_t hash_of(const Expr& expr) {
    return Hash(expr.kind, expr.op, expr.dtype, expr.operands, expr.bits).key();
}

}  // namespace

Size Tracer::intern(const Expr& expr) {
    const std::uint32_t hash = hash_of(expr);
    if (const auto known = ids_.find(hash, [&](ExprId id) { return tape_.exprs[id] == expr; }))
        return at(*known);
    const ExprId id = tape_.exprs.size();
    values_.push_back(tape_.compute(expr, inputs_, values_));
    tape_.exprs.push_back(expr);
    ids_.add(hash, id);
    return at(id);
}

Size Tracer::constant(Scalar value) { return intern({.dtype = value.dtype, .bits = value.bits}); }

Size Tracer::fact(Expr::Kind kind, DType dtype, std::uint32_t input, std::uint32_t axis) {
    return intern({.kind = kind, .dtype = dtype, .operands = {input, axis}});
}

Size Tracer::opaque(Size value) {
    return intern({Expr::Kind::apply, Op::cast, expr(value.id).dtype, 1, {value.id}});
}

Tracer::Polynomial Tracer::polynomial(ExprId id) const {
    if (const auto known = polynomials_.find(id); known != polynomials_.end()) return known->second;
    if (expr(id).kind != Expr::Kind::constant) return {{{id}, 1}};
    return expr(id).bits == 0 ? Polynomial{} : Polynomial{{{}, expr(id).bits}};
}

std::int64_t Tracer::constant_term(Size value) const {
    if (const std::optional<std::int64_t> whole = value.constant()) return *whole;
    const auto form = polynomials_.find(value.id);
    if (form == polynomials_.end()) return 0;
    const auto term = form->second.find({});
    return term == form->second.end() ? 0 : static_cast<std::int64_t>(term->second);
}

Tracer::Polynomial Tracer::expanded(const Expr& expr) const {
    Polynomial left = polynomial(expr.operands[0]);
    Polynomial result;
    for (const auto& [factors, coefficient] : polynomial(expr.operands[1])) {
        if (expr.op != Op::multiply) {
            left[factors] += expr.op == Op::add ? coefficient : 0 - coefficient;
            continue;
        }
        for (const auto& [others, scale] : left) {
            std::vector<ExprId> all;
            std::ranges::merge(factors, others, std::back_inserter(all));
            result[all] += coefficient * scale;
        }
    }
    if (expr.op != Op::multiply) result = std::move(left);
    std::erase_if(result, [](const auto& term) { return term.second == 0; });
    return result;
}

std::optional<Size> Tracer::simplified(Op op, std::span<const Size> operands) {
    const Size a = operands.front();
    const Size b = operands.back();
    if (op == Op::select && a.constant()) return operands[a.is(1) ? 1 : 2];
    if (expr(a.id).dtype != DType::i64) return std::nullopt;
    if (op == Op::negate) return size(0) - a;
    if (op == Op::floor_divide && b.is(1)) return a;
    if (op == Op::modulo && b.is(1)) return size(0);
    if (a.id != b.id) return std::nullopt;
    if (op == Op::minimum || op == Op::maximum) return a;
    if (info(op).rule != TypeRule::comparison) return std::nullopt;
    return constant(evaluate(op, DType::boolean, std::array{Scalar{}, Scalar{}}));
}

Size Tracer::apply(Op op, DType dtype, std::span<const Size> operands) {
    Expr made{Expr::Kind::apply, op, dtype, static_cast<std::uint8_t>(operands.size())};
    for (std::size_t i = 0; i < operands.size(); ++i) made.operands[i] = operands[i].id;
    if (std::ranges::all_of(operands,
                            [](Size operand) { return operand.constant().has_value(); })) {
        return constant({dtype, tape_.compute(made, inputs_, values_)});
    }
    if (const std::optional<Size> simpler = simplified(op, operands)) return *simpler;
    if (dtype != DType::i64 || (op != Op::add && op != Op::subtract && op != Op::multiply))
        return intern(made);
    return arithmetic(made);
}

Size Tracer::arithmetic(const Expr& expr) {
    const std::uint32_t hash = hash_of(expr);
    if (const auto place =
            answer_places_.find(hash, [&](std::uint32_t i) { return answers_[i].first == expr; }))
        return at(answers_[*place].second);
    const Size answer = in_normal_form(expr);
    answer_places_.add(hash, answers_.size());
    answers_.emplace_back(expr, answer.id);
    return answer;
}

Size Tracer::in_normal_form(const Expr& expr) {
    const Polynomial form = expanded(expr);
    if (form.empty()) return size(0);
    if (form.size() == 1) {
        const auto& [factors, coefficient] = *form.begin();
        if (factors.empty()) return constant({DType::i64, coefficient});
        if (factors.size() == 1 && coefficient == 1) return at(factors[0]);
    }
    if (const auto known = by_polynomial_.find(form); known != by_polynomial_.end())
        return at(known->second);
    const Size result = intern(expr);
    if (form.size() <= max_terms && std::ranges::all_of(form, [](const auto& term) {
            return term.first.size() <= max_degree;
        })) {
        polynomials_[result.id] = form;
        by_polynomial_[form] = result.id;
    }
    return result;
}

bool Tracer::holds(Size condition) {
    const bool value = values_[condition.id] != 0;
    if (!condition.constant() && guarded_.insert(condition.id).second) {
        tape_.guards.push_back((value ? condition : negation(condition)).id);
    }
    return value;
}

Size operator+(Size a, SizeOperand b) { return with_neutral(Op::add, 0, a, b); }
Size operator-(Size a, SizeOperand b) { return with_neutral(Op::subtract, 0, a, b); }
Size operator-(Size a) { return a.tracer->size(0) - a; }
Size operator*(Size a, SizeOperand b) { return with_neutral(Op::multiply, 1, a, b); }
Size operator/(Size a, SizeOperand b) { return binary(Op::floor_divide, DType::i64, a, b); }
Size operator%(Size a, SizeOperand b) { return binary(Op::modulo, DType::i64, a, b); }
Size operator==(Size a, SizeOperand b) { return binary(Op::equal, DType::boolean, a, b); }
Size operator<(Size a, SizeOperand b) { return binary(Op::less, DType::boolean, a, b); }
Size operator<=(Size a, SizeOperand b) { return a < b.on(*a.tracer) + 1; }
Size operator>(Size a, SizeOperand b) { return b.on(*a.tracer) < a; }
Size operator>=(Size a, SizeOperand b) { return b.on(*a.tracer) - 1 < a; }
Size min(Size a, SizeOperand b) { return binary(Op::minimum, DType::i64, a, b); }
Size max(Size a, SizeOperand b) { return binary(Op::maximum, DType::i64, a, b); }
Size abs(Size a) { return a.tracer->apply(Op::abs, DType::i64, std::array{a}); }
Size ceil_div(Size a, SizeOperand b) { return (a + (b.on(*a.tracer) - 1)) / b; }

Size product(Tracer& tracer, std::span<const Size> sizes) {
    Size total = tracer.size(1);
    for (const Size size : sizes) total = total * size;
    return total;
}

std::int64_t pin(Size value) {
    const std::int64_t number = value.tracer->peek(value).as_int();
    holds(value == number);
    return number;
}

std::int64_t size_class(Size value, std::int64_t least, std::int64_t most) {
    const std::int64_t number = value.tracer->peek(value).as_int();
    std::int64_t bound = least;
    while (bound < most && bound < number) bound *= 2;
    if (bound < most) holds(value <= bound);
    if (bound > least) holds(value > bound / 2);
    return bound;
}

}  // namespace gk::ir
