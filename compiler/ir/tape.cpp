#include "compiler/ir/tape.hpp"

#include <algorithm>

namespace gk::ir {

void Tape::prune(std::vector<ExprId> wanted) {
    std::vector<bool> needed(exprs.size());
    wanted.insert(wanted.end(), guards.begin(), guards.end());
    for (const ExprId id : wanted) needed[id] = true;
    live.clear();
    for (ExprId id = exprs.size(); id-- > 0;) {
        const Expr& expr = exprs[id];
        if (!needed[id] || expr.kind == Expr::Kind::constant) continue;
        live.push_back(id);
        for (int i = 0; i < expr.arity; ++i) needed[expr.operands[i]] = true;
    }
    std::ranges::reverse(live);
}

std::vector<std::uint64_t> Tape::initial_values() const {
    std::vector<std::uint64_t> values;
    values.reserve(exprs.size());
    for (const Expr& expr : exprs) values.push_back(expr.bits);
    return values;
}

std::uint64_t Tape::compute(const Expr& expr, std::span<const InputFacts> inputs,
                            std::span<const std::uint64_t> values) const {
    const auto [first, second, third] = expr.operands;
    switch (expr.kind) {
        case Expr::Kind::constant: return expr.bits;
        case Expr::Kind::size: return inputs[first].sizes[second];
        case Expr::Kind::stride: return inputs[first].strides[second];
        case Expr::Kind::address: return inputs[first].address;
        case Expr::Kind::scalar: return inputs[first].bits;
        case Expr::Kind::expiring: return inputs[first].expiring ? 1 : 0;
        case Expr::Kind::apply: break;
    }
    // Nearly all of a tape is this arithmetic on sizes, and every warm call runs it.
    if (exprs[first].dtype == DType::i64) {
        const std::uint64_t a = values[first];
        const std::uint64_t b = values[second];
        switch (expr.op) {
            case Op::add: return a + b;
            case Op::subtract: return a - b;
            case Op::multiply: return a * b;
            case Op::equal: return a == b ? 1 : 0;
            case Op::less:
                return static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) ? 1 : 0;
            default: break;
        }
    }
    const auto operand = [&](ExprId id) { return Scalar{exprs[id].dtype, values[id]}; };
    const std::array operands{operand(first), operand(second), operand(third)};
    return evaluate(expr.op, expr.dtype, std::span(operands).first(expr.arity)).bits;
}

void Tape::compute(std::span<const ExprId> some, std::span<const InputFacts> inputs,
                   std::span<std::uint64_t> values) const {
    for (const ExprId id : some) values[id] = compute(exprs[id], inputs, values);
}

bool Tape::replay(std::span<const InputFacts> inputs, std::span<std::uint64_t> values) const {
    compute(live, inputs, values);
    return std::ranges::all_of(guards, [&](ExprId guard) { return values[guard] != 0; });
}

}  // namespace gk::ir
