#include "compiler/check/expressions.hpp"

#include <algorithm>

#include "compiler/check/calls.hpp"
#include "compiler/check/elementwise.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/names.hpp"
#include "compiler/check/text.hpp"
#include "compiler/check/tuples.hpp"
#include "compiler/check/types.hpp"
#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

using dsl::BinaryOp;

Op operation_of(BinaryOp op) {
    switch (op) {
        case BinaryOp::equal: return Op::equal;
        case BinaryOp::not_equal: return Op::not_equal;
        case BinaryOp::less: return Op::less;
        case BinaryOp::less_equal: return Op::less_equal;
        case BinaryOp::greater: return Op::greater;
        case BinaryOp::greater_equal: return Op::greater_equal;
        case BinaryOp::logical_or:
        case BinaryOp::bit_or: return Op::bit_or;
        case BinaryOp::logical_and:
        case BinaryOp::bit_and: return Op::bit_and;
        case BinaryOp::bit_xor: return Op::bit_xor;
        case BinaryOp::shift_left: return Op::shift_left;
        case BinaryOp::shift_right: return Op::shift_right;
        case BinaryOp::add: return Op::add;
        case BinaryOp::subtract: return Op::subtract;
        case BinaryOp::divide: return Op::divide;
        case BinaryOp::floor_divide: return Op::floor_divide;
        case BinaryOp::modulo: return Op::modulo;
        case BinaryOp::power: return Op::pow;
        default: return Op::multiply;
    }
}

Array compare(Context& cx, BinaryOp op, const Value& a, const Value& b) {
    const bool is_equality = op == BinaryOp::equal || op == BinaryOp::not_equal;
    const bool has_none = a.as<None>() != nullptr || b.as<None>() != nullptr;
    const bool are_options =
        a.index() == b.index() && a.as<Array>() == nullptr && a.as<Tuple>() == nullptr;
    if (is_equality && (has_none || are_options)) {
        return cx.typed(cx.graph.boolean(identical(a, b) == (op == BinaryOp::equal)));
    }
    if (a.as<Array>() == nullptr || b.as<Array>() == nullptr) {
        cx.fail(ErrorKind::type, fmt::format("'{}' cannot compare {} with {}", spelling(op),
                                             to_string(a), to_string(b)));
    }
    return elementwise(cx, operation_of(op), {as_array(cx, a), as_array(cx, b)});
}

bool has_format_string(const dsl::Expr& expression) {
    bool found = false;
    walk(expression, [&](const dsl::Expr& part) {
        found = found || std::holds_alternative<dsl::FormatString>(part.node);
    });
    return found;
}

/// A name, a part or a view makes no array, and so may be of any size.
void limit_size_in_fn(Context& cx, const dsl::Expr& expression, const Value& value) {
    ir::GraphBuilder& g = cx.graph;
    const auto* x = value.as<Array>();
    if (!cx.in_fn() || cx.frame->scope->is_library || x == nullptr || x->rank == 0 || x->constant ||
        std::holds_alternative<dsl::Name>(expression.node) || base_of(expression) != nullptr)
        return;
    const ir::NodeKind kind = g[x->node].kind;
    if (is_view(kind) && kind != ir::NodeKind::broadcast) return;
    const NodeId size = g.product(g.shape(x->node));
    cx.require(g.apply(Op::less_equal, {size, g.integer(max_fn_elements)}), ErrorKind::limit,
               fmt::format("a fn makes arrays of at most {} elements, and this has {{}}; index a "
                           "larger one, or make the definition a kernel",
                           max_fn_elements),
               {size});
}

class Evaluator {
public:
    explicit Evaluator(Context& cx) : cx_(cx), g_(cx.graph) {}

    Value operator()(const dsl::IntLiteral& literal) {
        return cx_.untyped(
            g_.constant({literal.value > INT64_MAX ? DType::u64 : DType::i64, literal.value}));
    }
    Value operator()(const dsl::FloatLiteral& literal) {
        return cx_.untyped(g_.number(literal.value, DType::f64));
    }
    Value operator()(const dsl::ImaginaryLiteral& literal) {
        const NodeId zero = g_.number(0, DType::f64);
        return cx_.untyped(g_.complex(zero, g_.number(literal.value, DType::f64)));
    }
    Value operator()(const dsl::BoolLiteral& literal) {
        return cx_.typed(g_.boolean(literal.value));
    }
    Value operator()(const dsl::StringLiteral& literal) { return literal.value; }
    Value operator()(const dsl::FormatString& format) { return formatted(cx_, format); }
    Value operator()(const dsl::NoneLiteral& /*literal*/) { return None{}; }
    Value operator()(const dsl::Name& name) { return read_name(cx_, name.text); }
    Value operator()(const dsl::Call& call) { return evaluate_call(cx_, call); }

    Value operator()(const dsl::Tuple& tuple) { return evaluate_each(cx_, tuple.items); }

    Value operator()(const dsl::Record& record) {
        Tuple values = evaluate_each(cx_, record.items);
        for (const dsl::Identifier& name : record.names) values.names.push_back(name.text);
        return values;
    }

    Value operator()(const dsl::List& list) {
        const Setting<NodeId> outside(cx_.guard, cx_.scalar_guard());
        std::vector<Array> parts;
        for (const dsl::Expr& item : list.items)
            parts.push_back(as_array(cx_, evaluate(cx_, item), "a list's item"));
        return stack(cx_, parts);
    }

    Value operator()(const dsl::Unary& unary) {
        const Value operand = evaluate(cx_, *unary.operand);
        switch (unary.op) {
            case dsl::UnaryOp::negate:
                return elementwise(cx_, Op::negate, {as_array(cx_, operand)});
            case dsl::UnaryOp::invert:
                return elementwise(cx_, Op::bit_not, {as_array(cx_, operand)});
            case dsl::UnaryOp::logical_not:
                return elementwise(cx_, Op::bit_not,
                                   {as_condition(cx_, operand, "the operand of 'not'")});
            case dsl::UnaryOp::plus: break;
        }
        const Array x = as_array(cx_, operand);
        return x.type.dtype == DType::boolean ? cast(cx_, x, DType::i64) : x;
    }

    Value operator()(const dsl::Binary& run) {
        const BinaryOp first_op = run.rest[0].op;
        if (first_op == BinaryOp::logical_and || first_op == BinaryOp::logical_or)
            return logical(run);
        const bool has_matmul = std::ranges::count(run.rest, BinaryOp::matmul, &dsl::Link::op) > 0;
        const Setting<NodeId> outside(cx_.guard, has_matmul ? cx_.scalar_guard() : cx_.guard);
        Value left = evaluate(cx_, *run.first);
        for (const dsl::Link& link : run.rest) {
            const Value right = evaluate(cx_, *link.operand);
            const auto place = cx_.at(link.op_span);
            left = operate(cx_, link.op, left, right);
        }
        return left;
    }

    Value operator()(const dsl::Comparison& chain) {
        Value left = evaluate(cx_, *chain.first);
        Array all = cx_.typed(g_.boolean(true));
        for (const dsl::Link& link : chain.rest) {
            if (g_.is(all.node, 0)) break;
            Value right = evaluate_where(cx_, all.node, *link.operand);
            const auto place = cx_.at(link.op_span);
            all = elementwise(cx_, Op::bit_and, {all, compare(cx_, link.op, left, right)});
            left = std::move(right);
        }
        return all;
    }

    Value operator()(const dsl::Conditional& choice) {
        const Array condition = as_condition(cx_, evaluate(cx_, *choice.condition), "a condition");
        if (g_.constant_of(condition.node)) {
            return evaluate(cx_, g_.is(condition.node, 1) ? *choice.if_true : *choice.if_false);
        }
        // A program chooses only between arrays, so the top level makes any other choice first.
        const bool can_choose_now = cx_.at_top_level() && condition.rank == 0;
        const auto holds_now = [&] {
            return cx_.present_value(condition.node, *choice.condition).bits != 0;
        };
        if (can_choose_now &&
            (has_format_string(*choice.if_true) || has_format_string(*choice.if_false)))
            return evaluate(cx_, holds_now() ? *choice.if_true : *choice.if_false);
        const Value a = evaluate_where(cx_, condition.node, *choice.if_true);
        const Value b = evaluate_where(cx_, g_.negation(condition.node), *choice.if_false);
        if (can_choose_now && (a.as<Array>() == nullptr || b.as<Array>() == nullptr))
            return holds_now() ? a : b;
        constexpr std::string_view role = "a side of a condition that is not constant";
        return where(cx_, condition, as_array(cx_, a, role), as_array(cx_, b, role));
    }

    Value operator()(const dsl::Index& index) {
        const Value base = evaluate_base(*index.base);
        if (const auto* tuple = base.as<Tuple>())
            return tuple->items[position_in(cx_, *tuple, index)];
        const auto* array = base.as<Array>();
        if (array == nullptr)
            cx_.fail(ErrorKind::type, fmt::format("{} cannot be indexed", to_string(base)));
        return read_part(cx_, *array, evaluate_selectors(cx_, index, *array));
    }

    Value operator()(const dsl::Member& member) {
        const Value base = evaluate_base(*member.base);
        const Tuple& tuple = tuple_before(cx_, base, member);
        return tuple.items[position_in(cx_, tuple, member)];
    }

private:
    /// What a part is taken from, whose elements do not line up with the guard's.
    Value evaluate_base(const dsl::Expr& base) {
        const Setting<NodeId> outside(cx_.guard, cx_.scalar_guard());
        return evaluate(cx_, base);
    }

    Value logical(const dsl::Binary& run) {
        const bool is_and = run.rest[0].op == BinaryOp::logical_and;
        const std::string role = fmt::format("an operand of '{}'", spelling(run.rest[0].op));
        Array left = as_condition(cx_, evaluate(cx_, *run.first), role);
        for (const dsl::Link& link : run.rest) {
            if (g_.is(left.node, is_and ? 0 : 1)) break;
            const Value right =
                evaluate_where(cx_, is_and ? left.node : g_.negation(left.node), *link.operand);
            const auto place = cx_.at(link.op_span);
            left = elementwise(cx_, operation_of(link.op), {left, as_condition(cx_, right, role)});
        }
        return left;
    }

    Context& cx_;
    ir::GraphBuilder& g_;
};

}  // namespace

Value evaluate(Context& cx, const dsl::Expr& expression) {
    const auto place = cx.at(expression.span);
    const auto deeper = cx.descend();
    Value value = std::visit(Evaluator(cx), expression.node);
    if (value.as<Strings>() != nullptr) value = Tuple{items_of(value)};
    limit_size_in_fn(cx, expression, value);
    note_value(cx, expression.span, value);
    return value;
}

Tuple evaluate_each(Context& cx, const std::vector<dsl::Expr>& expressions) {
    Tuple values;
    for (const dsl::Expr& expression : expressions)
        values.items.push_back(evaluate(cx, expression));
    return values;
}

Value evaluate_where(Context& cx, NodeId condition, const dsl::Expr& expression) {
    const Setting<NodeId> narrower(cx.guard, cx.graph.both(cx.guard, condition));
    return evaluate(cx, expression);
}

Selectors evaluate_selectors(Context& cx, const dsl::Index& index, const Array& base) {
    // A guard lines up with the indices only if they alone make the result's axes.
    const bool lines_up = std::ssize(index.subscripts) == base.rank &&
                          std::ranges::all_of(index.subscripts, [](const dsl::Subscript& s) {
                              return std::holds_alternative<dsl::ExprPtr>(s.node);
                          });
    const Setting<NodeId> guard(cx.guard, lines_up ? cx.guard : cx.scalar_guard());
    const auto bound = [&](const dsl::ExprPtr& written) -> std::optional<NodeId> {
        const Value value = written ? evaluate(cx, *written) : None{};
        if (value.as<None>() != nullptr) return std::nullopt;
        return integer_argument(cx, value, "a slice's bound");
    };
    Selectors selectors;
    for (const dsl::Subscript& subscript : index.subscripts) {
        if (const auto* slice = std::get_if<dsl::Slice>(&subscript.node)) {
            selectors.push_back({Selector::Kind::slice,
                                 {},
                                 bound(slice->start),
                                 bound(slice->stop),
                                 bound(slice->step)});
        } else if (const auto* written = std::get_if<dsl::ExprPtr>(&subscript.node)) {
            const Value value = evaluate(cx, **written);
            selectors.push_back(
                value.as<None>() != nullptr
                    ? Selector{Selector::Kind::new_axis}
                    : Selector{Selector::Kind::index, as_array(cx, value, "an index")});
        } else {
            selectors.push_back({Selector::Kind::ellipsis});
        }
    }
    return selectors;
}

Array binary(Context& cx, BinaryOp op, const Value& a, const Value& b) {
    const std::string role = fmt::format("an operand of '{}'", spelling(op));
    const std::vector<Array> operands{as_array(cx, a, role), as_array(cx, b, role)};
    if (op != BinaryOp::matmul) return elementwise(cx, operation_of(op), operands);
    const Function* matmul = cx.scopes().function(Scope{}, "matmul");
    return as_array(cx, call(cx, matmul, {{"", a}, {"", b}}));
}

Value operate(Context& cx, BinaryOp op, const Value& a, const Value& b) {
    const bool has_string = a.as<std::string>() != nullptr || b.as<std::string>() != nullptr;
    if (op == BinaryOp::add && has_string) return joined_strings(cx, a, b);
    return binary(cx, op, a, b);
}

}  // namespace gk::check
