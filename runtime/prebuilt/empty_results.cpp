#include "runtime/prebuilt/empty_results.hpp"

#include <algorithm>
#include <set>

namespace gk::prebuilt {
namespace {

using namespace executable;
using ir::Expr;
using ir::ExprId;
using ir::Op;

bool applies(const Expr& expr, Op op) { return expr.kind == Expr::Kind::apply && expr.op == op; }

/// The size of which a guard says `not (size < 1)`. That is how every format so far says that a
/// plan is for an axis with elements.
std::optional<ExprId> size_kept_from_zero(const ir::Tape& tape, ExprId guard) {
    if (!applies(tape.exprs[guard], Op::bit_not)) return std::nullopt;
    const Expr& denied = tape.exprs[tape.exprs[guard].operands[0]];
    if (!applies(denied, Op::less)) return std::nullopt;
    const Expr& bound = tape.exprs[denied.operands[1]];
    if (bound.kind != Expr::Kind::constant || bound.bits != 1) return std::nullopt;
    return denied.operands[0];
}

ExprId append(ir::Tape& tape, const Expr& expr) {
    tape.exprs.push_back(expr);
    const auto id = static_cast<ExprId>(tape.exprs.size() - 1);
    if (expr.kind != Expr::Kind::constant) tape.live.push_back(id);
    return id;
}

ExprId is_zero(ir::Tape& tape, ExprId size) {
    const ExprId zero = append(tape, {});
    return append(tape, {Expr::Kind::apply, Op::equal, ir::DType::boolean, 2, {size, zero}});
}

std::set<BufferId> written_by_launches(const Plan& plan) {
    std::set<BufferId> written;
    for (const Step& step : plan.steps) {
        if (const auto* fourier = std::get_if<Fourier>(&step)) written.insert(fourier->target);
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        for (const Argument& argument : launch->arguments) {
            if (argument.kind == Argument::Kind::buffer && argument.written)
                written.insert(argument.id);
        }
    }
    return written;
}

}  // namespace

std::optional<Plan> for_empty_results(const Plan& plan, std::span<const ir::InputFacts> inputs) {
    // A launch that checks an assertion has work to do, though it writes nothing.
    if (std::ranges::count(plan.fault_sites, FaultSite::Kind::assertion, &FaultSite::kind) > 0)
        return std::nullopt;
    Plan idle{plan.tape, plan.buffers, {}, plan.results};
    std::vector<std::uint64_t> values = plan.tape.initial_values();
    plan.tape.replay(inputs, values);
    for (std::size_t i = 0; i < plan.tape.guards.size(); ++i) {
        const std::optional<ExprId> size = size_kept_from_zero(plan.tape, plan.tape.guards[i]);
        if (size && values[*size] == 0) idle.tape.guards[i] = is_zero(idle.tape, *size);
    }

    const std::set<BufferId> written = written_by_launches(plan);
    std::set<BufferId> results;
    for (const Result& result : plan.results) {
        if (result.buffer && results.insert(*result.buffer).second &&
            written.contains(*result.buffer))
            idle.tape.guards.push_back(is_zero(idle.tape, plan.buffers[*result.buffer].elements));
    }
    values = idle.tape.initial_values();
    if (!idle.tape.replay(inputs, values)) return std::nullopt;

    std::ranges::copy_if(plan.steps, std::back_inserter(idle.steps), [&](const Step& step) {
        if (const auto* fill = std::get_if<Fill>(&step))
            return results.contains(fill->buffer) && !written.contains(fill->buffer);
        const auto* allocation = std::get_if<Allocate>(&step);
        return allocation != nullptr && results.contains(allocation->buffer);
    });
    return idle;
}

}  // namespace gk::prebuilt
