#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

struct Walker {
    const Visit& visit;

    void operator()(const dsl::Expr& expression) const {
        visit(expression);
        std::visit(*this, expression.node);
    }
    void operator()(const dsl::ExprPtr& expression) const {
        if (expression) (*this)(*expression);
    }
    template <typename Item>
    void operator()(const std::vector<Item>& items) const {
        for (const Item& item : items) (*this)(item);
    }
    template <typename... Parts>
    void each(const Parts&... parts) const {
        ((*this)(parts), ...);
    }

    void operator()(const dsl::FormatPart& part) const { each(part.value, part.spec); }
    void operator()(const dsl::FormatString& format) const { each(format.parts); }
    void operator()(const dsl::List& list) const { each(list.items); }
    void operator()(const dsl::Tuple& tuple) const { each(tuple.items); }
    void operator()(const dsl::Record& record) const { each(record.items); }
    void operator()(const dsl::Unary& unary) const { each(unary.operand); }
    void operator()(const dsl::Link& link) const { each(link.operand); }
    void operator()(const dsl::Binary& run) const { each(run.first, run.rest); }
    void operator()(const dsl::Comparison& chain) const { each(chain.first, chain.rest); }
    void operator()(const dsl::Conditional& c) const { each(c.condition, c.if_true, c.if_false); }
    void operator()(const dsl::Argument& argument) const { each(argument.value); }
    void operator()(const dsl::Call& call) const { each(call.arguments); }
    void operator()(const dsl::Slice& slice) const { each(slice.start, slice.stop, slice.step); }
    void operator()(const dsl::Subscript& subscript) const { std::visit(*this, subscript.node); }
    void operator()(const dsl::Index& index) const { each(index.base, index.subscripts); }
    void operator()(const dsl::Member& member) const { each(member.base); }

    void operator()(const dsl::Stmt& statement) const { std::visit(*this, statement.node); }
    void operator()(const dsl::ExprStmt& statement) const { each(statement.value); }
    void operator()(const dsl::Assign& assign) const { each(assign.value, assign.target); }
    void operator()(const dsl::Branch& branch) const { each(branch.condition, branch.body); }
    void operator()(const dsl::If& choice) const { each(choice.branches, choice.otherwise); }
    void operator()(const dsl::For& loop) const {
        each(loop.items, loop.start, loop.stop, loop.step, loop.body);
    }
    void operator()(const dsl::While& loop) const { each(loop.condition, loop.body); }
    void operator()(const dsl::Return& statement) const { each(statement.value); }
    void operator()(const dsl::Param& param) const { each(param.value); }

    /// Literals, names and the rest that hold no expression.
    template <typename Leaf>
    void operator()(const Leaf& /*leaf*/) const {}
};

}  // namespace

void walk(const dsl::Expr& expression, const Visit& visit) { Walker{visit}(expression); }
void walk(std::span<const dsl::Stmt> block, const Visit& visit) {
    for (const dsl::Stmt& statement : block) Walker{visit}(statement);
}

void for_each_statement(std::span<const dsl::Stmt> block,
                        const std::function<void(const dsl::Stmt&)>& visit) {
    for (const dsl::Stmt& statement : block) {
        visit(statement);
        if (const auto* choice = std::get_if<dsl::If>(&statement.node)) {
            for (const dsl::Branch& branch : choice->branches)
                for_each_statement(branch.body, visit);
            for_each_statement(choice->otherwise, visit);
        } else if (const auto* counted = std::get_if<dsl::For>(&statement.node)) {
            for_each_statement(counted->body, visit);
        } else if (const auto* loop = std::get_if<dsl::While>(&statement.node)) {
            for_each_statement(loop->body, visit);
        }
    }
}

}  // namespace gk::check
