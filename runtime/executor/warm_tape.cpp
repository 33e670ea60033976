#include "runtime/executor/warm_tape.hpp"

#include <algorithm>
#include <utility>

namespace gk::runtime {

using Kind = ir::Expr::Kind;

WarmTape::WarmTape(const ir::Tape& tape) {
    std::vector<bool> needs_more(tape.exprs.size());
    for (const ir::ExprId id : tape.live) {
        const ir::Expr& expr = tape.exprs[id];
        if (expr.kind == Kind::size || expr.kind == Kind::stride) {
            shapes_.push_back(id);
            continue;
        }
        needs_more[id] =
            expr.kind != Kind::apply ||
            std::ranges::any_of(std::span(expr.operands).first(expr.arity),
                                [&](ir::ExprId operand) { return needs_more[operand]; });
        (needs_more[id] ? rest_ : of_shapes_).exprs.push_back(id);
    }
    for (const ir::ExprId id : tape.guards)
        (needs_more[id] ? rest_ : of_shapes_).guards.push_back(id);
}

bool WarmTape::Part::replay(const ir::Tape& tape, std::span<const ir::InputFacts> inputs,
                            std::span<std::uint64_t> values) const {
    tape.compute(exprs, inputs, values);
    return std::ranges::all_of(guards, [&](ir::ExprId guard) { return values[guard] != 0; });
}

bool WarmTape::replay(const ir::Tape& tape, std::span<const ir::InputFacts> inputs,
                      std::span<std::uint64_t> values) {
    for (const ir::ExprId id : shapes_) {
        const ir::Expr& expr = tape.exprs[id];
        const ir::InputFacts& input = inputs[expr.operands[0]];
        const auto now = static_cast<std::uint64_t>(
            (expr.kind == Kind::size ? input.sizes : input.strides)[expr.operands[1]]);
        if (std::exchange(values[id], now) != now) knows_shapes_ = false;
    }
    if (!knows_shapes_) admits_shapes_ = of_shapes_.replay(tape, inputs, values);
    knows_shapes_ = true;
    return admits_shapes_ && rest_.replay(tape, inputs, values);
}

}  // namespace gk::runtime
