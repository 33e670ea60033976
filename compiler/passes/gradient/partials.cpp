// Turns the derivatives in the table of operations into nodes.
#include <algorithm>
#include <numbers>

#include "compiler/passes/gradient/adjoints.hpp"
#include "dsl/parser.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class Formula {
public:
    Formula(Adjoints& all, NodeId id) : all_(all), g_(all.g), type_(g_.dtype(id)) {
        char name = 'a';
        for (const NodeId operand : g_[id].operands) names_[std::string(1, name++)] = operand;
        names_["y"] = id;
        names_["pi"] = g_.number(std::numbers::pi, type_);
    }

    void bind(const dsl::Assign& assignment) {
        const NodeId bound = value(assignment.value);
        names_[std::get<dsl::Name>(assignment.target.node).text] = bound;
    }

    /// A side that is 0 stays 0 whatever the factor.
    std::optional<Adjoint> times(const dsl::Expr& expression, Adjoint factor) {
        if (const auto* choice = std::get_if<dsl::Conditional>(&expression.node)) {
            const auto side = [&](const dsl::Expr& each) {
                return times(each, factor).value_or(Adjoint{g_.number(0, type_)}).node;
            };
            const Nodes operands{value(*choice->condition), side(*choice->if_true),
                                 side(*choice->if_false)};
            return Adjoint{g_.apply(Op::select, operands), true};
        }
        const NodeId partial = value(expression);
        return g_.is(partial, 0) ? std::nullopt : std::optional(all_.scaled(factor, partial));
    }

private:
    NodeId value(const dsl::Expr& expression) {
        return std::visit([this](const auto& node) { return this->of(node); }, expression.node);
    }

    NodeId of(const dsl::IntLiteral& literal) {
        return g_.number(static_cast<double>(literal.value), type_);
    }
    NodeId of(const dsl::FloatLiteral& literal) { return g_.number(literal.value, type_); }
    NodeId of(const dsl::Name& name) { return names_.at(name.text); }
    NodeId of(const dsl::Unary& negation) {
        return g_.apply(Op::negate, {value(*negation.operand)});
    }
    NodeId of(const dsl::Binary& run) { return chain(*run.first, run.rest); }
    NodeId of(const dsl::Comparison& pair) { return chain(*pair.first, pair.rest); }
    NodeId of(const dsl::Conditional& choice) {
        return g_.apply(Op::select, {value(*choice.condition), value(*choice.if_true),
                                     value(*choice.if_false)});
    }

    NodeId of(const dsl::Call& call) {
        Nodes operands;
        for (const dsl::Argument& argument : call.arguments)
            operands.push_back(value(*argument.value));
        return g_.apply(std::ranges::find(all_ops(), call.callee.text, &OpInfo::name)->op,
                        operands);
    }

    template <typename Other>
    NodeId of(const Other& /*other*/) {
        throw std::logic_error("a derivative's formula is not plain arithmetic");
    }

    NodeId chain(const dsl::Expr& first, const std::vector<dsl::Link>& rest) {
        using dsl::BinaryOp;
        const std::map<BinaryOp, Op> ops{
            {BinaryOp::add, Op::add},           {BinaryOp::subtract, Op::subtract},
            {BinaryOp::multiply, Op::multiply}, {BinaryOp::divide, Op::divide},
            {BinaryOp::less, Op::less},         {BinaryOp::greater, Op::greater},
            {BinaryOp::equal, Op::equal},       {BinaryOp::not_equal, Op::not_equal}};
        NodeId left = value(first);
        for (const dsl::Link& link : rest)
            left = g_.apply(ops.at(link.op), {left, value(*link.operand)});
        return left;
    }

    Adjoints& all_;
    GraphBuilder& g_;
    DType type_;
    std::map<std::string, NodeId> names_;
};

}  // namespace

std::optional<Adjoint> times_partial(Adjoints& all, NodeId id, std::size_t operand,
                                     Adjoint factor) {
    GraphBuilder& g = all.g;
    const Node node = g[id];
    if (node.op == Op::cast) return factor;
    if (node.op == Op::complex)
        return Adjoint{g.part(factor.node, static_cast<int>(operand)), factor.is_masked};
    if (node.op == Op::real) return Adjoint{g.complex(factor.node, all.zero(id)), factor.is_masked};
    if (node.op == Op::imag) return Adjoint{g.complex(all.zero(id), factor.node), factor.is_masked};
    if (node.op == Op::select)
        return all.where(operand == 1 ? node.operands[0] : g.negation(node.operands[0]),
                         factor.node);
    if (info(node.op).derivatives.empty())
        all.refuse("'" + std::string(info(node.op).name) + "', which has no derivative",
                   "put stop_grad(...) around it");
    Formula formula(all, id);
    for (const dsl::Stmt& statement :
         dsl::parse(dsl::make_source("", std::string(info(node.op).derivatives))).statements) {
        if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node)) {
            formula.bind(*assignment);
        } else if (operand-- == 0) {
            return formula.times(std::get<dsl::ExprStmt>(statement.node).value, factor);
        }
    }
    throw std::logic_error("an operation lacks a derivative");
}

}  // namespace gk::passes
