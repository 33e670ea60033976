#include "compiler/check/expressions.hpp"

#include <algorithm>

#include "compiler/check/calls.hpp"
#include "compiler/check/elementwise.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/names.hpp"
#include "compiler/check/types.hpp"
#include "dsl/attributes.hpp"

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
    Value operator()(const dsl::ImaginaryLiteral& /*literal*/) {
        cx_.fail(ErrorKind::type, "gk has no complex numbers");
    }
    Value operator()(const dsl::BoolLiteral& literal) {
        return cx_.typed(g_.boolean(literal.value));
    }
    Value operator()(const dsl::StringLiteral& literal) { return literal.value; }
    Value operator()(const dsl::FormatString& /*format*/) {
        cx_.fail(ErrorKind::type, "gk has no f-strings", "write print(\"x is\", x)");
    }
    Value operator()(const dsl::NoneLiteral& /*literal*/) { return None{}; }
    Value operator()(const dsl::Name& name) { return read_name(cx_, name.text); }
    Value operator()(const dsl::Call& call) { return evaluate_call(cx_, call); }

    Value operator()(const dsl::Tuple& tuple) { return evaluate_each(cx_, tuple.items); }

    Value operator()(const dsl::Record& /*record*/) {
        cx_.fail(ErrorKind::type, "a tuple's items have no names");
    }
    Value operator()(const dsl::Member& member) {
        cx_.fail(ErrorKind::type, fmt::format("this has no item '{}'", member.name.text),
                 dsl::attribute_hint(member.base->span.text(), member.name.text));
    }

    Value operator()(const dsl::List& list) {
        const Setting<NodeId> outside(cx_.guard, cx_.in_fn() ? cx_.guard : cx_.scalar_guard());
        std::vector<Array> parts;
        for (const dsl::Expr& item : list.items) {
            Value value = evaluate(cx_, item);
            if (auto* row = std::get_if<Array>(&value); row != nullptr && cx_.in_fn()) {
                if (!row->constant || row->whole != (row->rank > 0)) {
                    cx_.fail(ErrorKind::context, "in a fn, a list holds constants only",
                             "use a tuple: (a, b)");
                }
                row->whole = false;
            }
            parts.push_back(as_array(cx_, value, "a list's item"));
        }
        Array result = stack(cx_, parts);
        result.whole = cx_.in_fn();
        return result;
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
            left = binary(cx_, link.op, left, right);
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
        const Value a = evaluate_where(cx_, condition.node, *choice.if_true);
        const Value b = evaluate_where(cx_, g_.negation(condition.node), *choice.if_false);
        constexpr std::string_view role = "a side of a condition that is not constant";
        return where(cx_, condition, as_array(cx_, a, role), as_array(cx_, b, role));
    }

    Value operator()(const dsl::Index& index) {
        Value base;
        {
            const Setting<NodeId> outside(cx_.guard, cx_.in_fn() ? cx_.guard : cx_.scalar_guard());
            base = evaluate(cx_, *index.base);
        }
        if (const auto* tuple = base.as<Tuple>()) return tuple_item(*tuple, index);
        const auto* array = base.as<Array>();
        if (array == nullptr)
            cx_.fail(ErrorKind::type, fmt::format("{} cannot be indexed", to_string(base)));
        return read_part(cx_, *array, evaluate_selectors(cx_, index, *array));
    }

private:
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

    Value tuple_item(const Tuple& tuple, const dsl::Index& index) {
        const auto* written = std::get_if<dsl::ExprPtr>(&index.subscripts[0].node);
        std::optional<Scalar> position;
        if (written != nullptr && index.subscripts.size() == 1) {
            const Array given = as_array(cx_, evaluate(cx_, **written), "an index");
            if (is_integer(given.type.dtype)) position = g_.constant_of(given.node);
        }
        const std::int64_t count = std::ssize(tuple.items);
        if (!position || exact_value(*position) < -count || exact_value(*position) >= count) {
            cx_.fail(ErrorKind::index,
                     fmt::format("a tuple of {} takes one constant index in its range", count),
                     "unpack it, as in a, b = pair");
        }
        return tuple.items[(position->as_int() + count) % count];
    }

    Context& cx_;
    ir::GraphBuilder& g_;
};

}  // namespace

Value evaluate(Context& cx, const dsl::Expr& expression) {
    const auto place = cx.at(expression.span);
    const auto deeper = cx.descend();
    Value value = std::visit(Evaluator(cx), expression.node);
    if (cx.findings != nullptr && !expression.span.in_library())
        cx.findings->note_type(expression.span, to_string(value));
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
    const bool lines_up =
        cx.in_fn() || (std::ssize(index.subscripts) == base.rank &&
                       std::ranges::all_of(index.subscripts, [](const dsl::Subscript& s) {
                           return std::holds_alternative<dsl::ExprPtr>(s.node);
                       }));
    const Setting<NodeId> guard(cx.guard, lines_up ? cx.guard : cx.scalar_guard());
    const auto bound = [&](const dsl::ExprPtr& written) -> std::optional<NodeId> {
        const Value value = written && !cx.in_fn() ? evaluate(cx, *written) : None{};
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

}  // namespace gk::check
