// Builds a Tape while planning with real sizes.
//
// The planner can compute with a Size freely, but can learn its value only through `holds` and the
// queries built on it, each of which records a guard. So a plan is right for every input that
// passes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/ir/id_table.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::ir {

class Tracer;

/// A host scalar under trace: an i64, or the `bool` of a comparison.
struct Size {
    Tracer* tracer = nullptr;
    ExprId id = 0;

    /// Its value if that is the same for all inputs.
    [[nodiscard]] inline std::optional<std::int64_t> constant() const;
    [[nodiscard]] bool is(std::int64_t value) const { return constant() == value; }
};

using Shape = std::vector<Size>;

class Tracer {
public:
    explicit Tracer(std::span<const InputFacts> inputs, bool is_generic = false)
        : is_generic(is_generic), inputs_(inputs) {}

    /// The plan is to hold for as many inputs as can be, at any cost in speed.
    const bool is_generic;

    Size size(std::int64_t value) {
        if (static_cast<std::uint64_t>(value) >= small_sizes_.size())
            return constant(Scalar::of_int(value));
        std::optional<ExprId>& id = small_sizes_[value];
        if (!id) id = constant(Scalar::of_int(value)).id;
        return at(*id);
    }
    Size constant(Scalar value);
    Size fact(Expr::Kind kind, DType dtype, std::uint32_t input, std::uint32_t axis = 0);
    /// Folds constants and identities, and merges equal expressions.
    Size apply(Op op, DType dtype, std::span<const Size> operands);
    /// The same value, hidden from `Size::constant`, so that it reaches code as an argument.
    Size opaque(Size value);
    /// The number that an i64 has added to all else in it.
    [[nodiscard]] std::int64_t constant_term(Size value) const;
    Size at(ExprId id) { return {this, id}; }

    /// The condition's value, which becomes a guard.
    bool holds(Size condition);
    /// For error messages, and for values that a guard has already fixed.
    [[nodiscard]] Scalar peek(Size value) const {
        return {tape_.exprs[value.id].dtype, values_[value.id]};
    }
    [[nodiscard]] const Expr& expr(ExprId id) const { return tape_.exprs[id]; }

    [[nodiscard]] Tape finish() && { return std::move(tape_); }

private:
    /// The coefficient of each product of other expressions. Sums and products of i64 are kept in
    /// this form, so that `(i + 1) * stride` and `i * stride + stride` are one expression.
    using Polynomial = std::map<std::vector<ExprId>, std::uint64_t>;

    Size intern(const Expr& expr);
    [[nodiscard]] Polynomial polynomial(ExprId id) const;
    [[nodiscard]] Polynomial expanded(const Expr& expr) const;
    Size arithmetic(const Expr& expr);
    Size in_normal_form(const Expr& expr);
    std::optional<Size> simplified(Op op, std::span<const Size> operands);

    std::span<const InputFacts> inputs_;
    Tape tape_;
    std::vector<std::uint64_t> values_;
    IdTable ids_;
    std::array<std::optional<ExprId>, 65> small_sizes_;
    /// What each sum and product came to. Unrolled points ask for the same ones again and again.
    std::vector<std::pair<Expr, ExprId>> answers_;
    IdTable answer_places_;
    std::unordered_set<ExprId> guarded_;
    std::unordered_map<ExprId, Polynomial> polynomials_;
    std::map<Polynomial, ExprId> by_polynomial_;
};

std::optional<std::int64_t> Size::constant() const {
    const Expr& expr = tracer->expr(id);
    if (expr.kind != Expr::Kind::constant) return std::nullopt;
    return static_cast<std::int64_t>(expr.bits);
}

/// Either a Size or a plain number, so that each operator below is written once.
struct SizeOperand {
    SizeOperand(Size value) : size(value) {}            // NOLINT(google-explicit-constructor)
    SizeOperand(std::int64_t value) : number(value) {}  // NOLINT(google-explicit-constructor)

    [[nodiscard]] Size on(Tracer& tracer) const {
        return size.tracer != nullptr ? size : tracer.size(number);
    }

    Size size;
    std::int64_t number = 0;
};

Size operator+(Size a, SizeOperand b);
Size operator-(Size a, SizeOperand b);
Size operator-(Size a);
Size operator*(Size a, SizeOperand b);
Size operator/(Size a, SizeOperand b);  ///< floors; 0 for a zero divisor
Size operator%(Size a, SizeOperand b);
Size operator==(Size a, SizeOperand b);
Size operator<(Size a, SizeOperand b);
Size operator<=(Size a, SizeOperand b);
Size operator>(Size a, SizeOperand b);
Size operator>=(Size a, SizeOperand b);
Size min(Size a, SizeOperand b);
Size max(Size a, SizeOperand b);
Size abs(Size a);
Size ceil_div(Size a, SizeOperand b);
Size product(Tracer& tracer, std::span<const Size> sizes);

// Queries. Each records guards.

inline bool holds(Size condition) { return condition.tracer->holds(condition); }
/// For a choice that is right either way. A generic plan makes it once, for all inputs.
inline bool prefers(Size condition) {
    return condition.tracer->is_generic ? condition.tracer->peek(condition).bits != 0
                                        : holds(condition);
}
/// For a short cut that is right only if the condition holds. A generic plan goes the long way.
inline bool allows(Size condition) {
    return condition.tracer->is_generic ? condition.is(1) : holds(condition);
}
/// The exact value. Every other value will need a plan of its own, so pin only small ones.
std::int64_t pin(Size value);
/// The least power of two that is at least `value`, kept within `least` and `most`.
std::int64_t size_class(Size value, std::int64_t least, std::int64_t most);

}  // namespace gk::ir
