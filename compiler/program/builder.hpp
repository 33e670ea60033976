// Writes a routine from top to bottom. It simplifies nothing and checks nothing: see verify.hpp.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "compiler/program/routine.hpp"

namespace gk::program {

/// A `stem` is the start of a name, which gets a number if it is one letter or is taken.
class Builder {
public:
    using Body = std::function<void()>;

    explicit Builder(Machine machine) { routine.machine = machine; }
    virtual ~Builder() = default;
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;

    /// While a nested block is being written, `routine.body` is that block.
    Routine routine;
    ir::SiteId site = ir::no_site;  ///< of the statements that are added now

    // Expressions.

    template <typename Form>
    Expression make(Type type, Form form) {
        routine.expressions.push_back({type, std::move(form)});
        return static_cast<Expression>(routine.expressions.size() - 1);
    }
    [[nodiscard]] Type type(Expression id) const { return routine[id].type; }
    Expression literal(ir::Scalar value) { return make({value.dtype}, Literal{value}); }
    Expression number(std::int64_t value, ir::DType type) {
        return literal(ir::Scalar::of_int(value, type));
    }
    Expression coordinate(Coordinate which);
    /// The result has the operands' type, or is `bool` for a comparison.
    Expression apply(ir::Op op, Expressions operands);
    Expression cast(Expression x, ir::DType to);
    Expression count(Expression left, Count::Op op, Expression right) {
        return make(type(left), Count{op, left, right});
    }
    Expression load(ArrayId array, Expression offset) {
        return make(routine[array].element, Load{array, offset});
    }
    Expression merge(Expression merger, Expression earlier, Expression later) {
        return make(type(merger), Merge{merger, earlier, later});
    }
    Expressions parts(Expression state);
    /// A name that a parameter or a statement is yet to define.
    Expression local(std::string_view stem, Type type, Local::Role role = Local::Role::constant);

    // Types and arrays.

    StateId state(State state);
    /// An array that a parameter or a statement is yet to define.
    ArrayId array(Array array);
    /// Allocates a buffer in shared memory. It is aligned for its elements, or to that many bytes.
    ArrayId shared(std::string_view stem, Type element, std::int64_t count, int alignment = 0);
    ArrayId declare(std::string_view stem, Type element, std::int64_t count);
    ArrayId view(std::string_view stem, ir::DType element, ArrayId bytes, Expression offset);

    // Statements.

    template <typename Form>
    void add(Form form) {
        routine.body.push_back({std::move(form), site});
    }
    Expression let(std::string_view stem, Expression value,
                   Local::Role role = Local::Role::constant);
    Expression variable(std::string_view stem, Expression value) {
        return let(stem, value, Local::Role::variable);
    }
    void when(Expression condition, const Body& body) { add(If{condition, nest(body)}); }
    void jump_if(Expression condition, Jump jump) {
        when(condition, [&] { add(jump); });
    }
    void jump_unless(Expression condition, Jump jump) {
        jump_if(apply(ir::Op::bit_not, {condition}), jump);
    }
    void repeat_while(Expression condition, const Body& body) { add(While{condition, nest(body)}); }
    /// Fills in the loop's counter and body.
    void repeat(std::string_view stem, For loop, const std::function<void(Expression)>& body);
    /// The same from 0, in steps of 1.
    void repeat(std::string_view stem, Expression end, For::Advice advice,
                const std::function<void(Expression)>& body);
    /// `body` takes the earlier state and the later, and gives the result.
    Expression merger(std::string_view stem, StateId state,
                      const std::function<Expression(Expression, Expression)>& body);

protected:
    /// The statements that `body` adds.
    virtual Block nest(const Body& body);

private:
    std::string unused_name(std::string_view stem);

    std::map<std::string, int, std::less<>> uses_of_stems_;
};

}  // namespace gk::program
