#include "compiler/check/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

using ir::TypeRule;
using Wide = __int128;

/// Beyond every constant, yet safe to multiply by one.
constexpr Wide too_large = Wide{1} << 65;

Wide saturating_product(Wide a, Wide b) {
    Wide product = 0;
    if (__builtin_mul_overflow(a, b, &product)) return too_large;
    return std::clamp(product, -too_large, too_large);
}

Wide floor_quotient(Wide a, Wide b) {
    if (b == 0) return 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Wide exact_power(Context& cx, Wide base, Wide exponent) {
    if (exponent < 0) {
        cx.fail(ErrorKind::value, "an integer to a negative power is not an integer",
                "make the base a float, as in 10.0 ** -3");
    }
    Wide power = 1;
    for (Wide left = exponent > 70 ? 70 + exponent % 2 : exponent; left > 0; --left) {
        power = saturating_product(power, base);
    }
    return power;
}

/// Python's integers, for the operations whose result may differ from a wrapping i64's.
std::optional<Wide> exact_result(Context& cx, Op op, Wide a, Wide b) {
    switch (op) {
        case Op::add: return a + b;
        case Op::subtract: return a - b;
        case Op::multiply: return saturating_product(a, b);
        case Op::floor_divide: return floor_quotient(a, b);
        case Op::modulo: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
        case Op::pow: return exact_power(cx, a, b);
        case Op::negate: return -a;
        case Op::abs: return a < 0 ? -a : a;
        case Op::sign: return std::clamp<Wide>(a, -1, 1);
        case Op::minimum: return std::min(a, b);
        case Op::maximum: return std::max(a, b);
        case Op::bit_and: return a & b;
        case Op::bit_or: return a | b;
        case Op::bit_xor: return a ^ b;
        case Op::bit_not: return ~a;
        case Op::shift_left:
            return b < 0 ? 0 : saturating_product(a, Wide{1} << std::min<Wide>(b, 65));
        case Op::shift_right: return a >> (b < 0 ? 65 : std::min<Wide>(b, 65));
        default: return std::nullopt;
    }
}

std::optional<Array> fold_integer_constants(Context& cx, Op op,
                                            const std::vector<Array>& operands) {
    std::vector<Wide> values;
    for (const Array& operand : operands) {
        const std::optional<Scalar> value = cx.graph.constant_of(operand.node);
        if (!value || !operand.type.untyped || is_float(value->dtype)) return std::nullopt;
        values.push_back(exact_value(*value));
    }
    const std::optional<Wide> result = exact_result(cx, op, values.front(), values.back());
    if (!result) return std::nullopt;
    if (!fits(*result, DType::i64) && !fits(*result, DType::u64)) {
        cx.fail(ErrorKind::value, "this constant integer does not fit 64 bits",
                "make one operand a float, as in 2.0 ** 64");
    }
    const DType type = fits(*result, DType::i64) ? DType::i64 : DType::u64;
    return cx.untyped(cx.graph.constant({type, static_cast<std::uint64_t>(*result)}));
}

/// At the top level, statements that differ in a literal alone share their compiled code.
Nodes hide_literals(Context& cx, Op op, Nodes operands) {
    const bool gains_nothing = op == Op::add || op == Op::subtract || op == Op::multiply ||
                               op == Op::select || op == Op::minimum || op == Op::maximum ||
                               info(op).rule == TypeRule::comparison;
    const bool on_device =
        std::ranges::any_of(operands, [&](NodeId id) { return !cx.graph[id].host; });
    if (cx.frame == &cx.top && gains_nothing && on_device) {
        for (NodeId& operand : operands) operand = cx.graph.opaque(operand);
    }
    return operands;
}

/// Arithmetic on short lists of integers stays on the host, where shapes and axes are needed.
std::optional<Array> apply_to_sizes(Context& cx, Op op, const std::vector<Array>& operands,
                                    const Type& type) {
    std::size_t length = 0;
    for (const Array& operand : operands) {
        if (operand.type.dtype != DType::i64 || cx.in_fn()) return std::nullopt;
        if (operand.host) continue;
        if (operand.rank != 1 || !operand.elements) return std::nullopt;
        if (length != 0 && length != operand.elements->items.size()) return std::nullopt;
        length = operand.elements->items.size();
        if (length == 0 || length > ir::max_rank) return std::nullopt;
    }
    if (length == 0) return std::nullopt;
    Elements elements{{static_cast<std::int64_t>(length)}};
    for (std::size_t i = 0; i < length; ++i) {
        Nodes items;
        for (const Array& x : operands) items.push_back(x.host ? x.node : x.elements->items[i]);
        elements.items.push_back(cx.graph.apply(op, items));
    }
    return list_of(cx, std::move(elements), type);
}

Array apply(Context& cx, Op op, const std::vector<Array>& operands, const Type& type) {
    Nodes nodes;
    for (const Array& operand : operands) nodes.push_back(operand.node);
    Array result = cx.array(cx.graph.apply(op, hide_literals(cx, op, nodes)), type);
    if (const std::optional<Array> sizes = apply_to_sizes(cx, op, operands, type)) {
        // The device's own operation serves wherever the list is used as an array.
        result.elements = sizes->elements;
        if (is_host_list(cx, *sizes)) result = *sizes;
    }
    result.constant = std::ranges::all_of(operands, &Array::constant);
    return result;
}

/// `integer op number`, where the number is untyped, without rounding or wrapping either.
NodeId compare_exactly(Context& cx, Op op, NodeId integer, NodeId number) {
    ir::GraphBuilder& g = cx.graph;
    if (g.dtype(integer) == DType::boolean) integer = g.cast(integer, DType::i64);
    const DType type = g.dtype(integer);
    const auto compare = [&](NodeId a, NodeId b) {
        return g.apply(op, hide_literals(cx, op, {a, b}));
    };
    const NodeId if_below = g.apply(op, {g.integer(0), g.integer(1)});
    const NodeId if_above = g.apply(op, {g.integer(1), g.integer(0)});

    if (is_float(g.dtype(number))) {
        const NodeId rounded = g.cast(integer, DType::f64);
        if (size_of(type) < 8) return compare(rounded, number);
        const NodeId past_range =
            g.apply(Op::greater_equal,
                    {number, g.number(std::ldexp(1, is_signed(type) ? 63 : 64), DType::f64)});
        const NodeId in_a_tie =
            g.select(past_range, if_below, compare(integer, g.cast(number, type)));
        return g.select(g.apply(Op::equal, {rounded, number}), in_a_tie, compare(rounded, number));
    }
    if (const std::optional<Scalar> known = g.constant_of(number)) {
        if (fits(exact_value(*known), type)) return compare(integer, g.cast(number, type));
        return g.stretch(exact_value(*known) < 0 ? if_above : if_below, {integer});
    }
    if ((type == DType::u64) == (g.dtype(number) == DType::u64)) {
        return compare(g.cast(integer, g.dtype(number)), number);
    }
    const NodeId negative = g.apply(
        Op::less, {g.cast(type == DType::u64 ? number : integer, DType::i64), g.integer(0)});
    return g.select(negative, type == DType::u64 ? if_above : if_below,
                    compare(g.cast(integer, DType::u64), g.cast(number, DType::u64)));
}

Op mirrored(Op op) {
    switch (op) {
        case Op::less: return Op::greater;
        case Op::less_equal: return Op::greater_equal;
        case Op::greater: return Op::less;
        case Op::greater_equal: return Op::less_equal;
        default: return op;
    }
}

Array compare(Context& cx, Op op, const Array& a, const Array& b) {
    const auto is_exact = [](const Array& integer, const Array& number) {
        return number.type.untyped && !is_float(integer.type.dtype);
    };
    if (is_exact(a, b) || is_exact(b, a)) {
        Array result = cx.typed(is_exact(a, b) ? compare_exactly(cx, op, a.node, b.node)
                                               : compare_exactly(cx, mirrored(op), b.node, a.node));
        result.constant = a.constant && b.constant;
        return result;
    }
    const Type type = promote(cx, a.type, b.type);
    return apply(cx, op,
                 {round_half(cx, convert(cx, a, type)), round_half(cx, convert(cx, b, type))},
                 {DType::boolean});
}

/// Any count that shifts everything out becomes 64, which every integer type holds.
Array as_shift_count(Context& cx, const Array& count) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId limited =
        g.apply(Op::minimum, {g.cast(count.node, DType::u64), g.constant({DType::u64, 64})});
    Array result = cx.untyped(g.cast(limited, DType::i64));
    result.constant = count.constant;
    return result;
}

Type operand_type(Context& cx, Op op, const std::vector<Array>& operands) {
    const TypeRule rule = info(op).rule;
    Type type = promote(cx, operands);
    if (type.untyped) {
        const bool has_array =
            std::ranges::any_of(operands, [](const Array& x) { return x.rank > 0; });
        if (has_array && !cx.in_fn()) type = settled_type(cx, type);
        if (type.dtype == DType::u64) type.dtype = DType::i64;
    }
    if (rule == TypeRule::floating || rule == TypeRule::predicate) return float_type(cx, type);
    if ((rule == TypeRule::bitwise || rule == TypeRule::shift) && is_float(type.dtype)) {
        cx.fail(ErrorKind::type,
                fmt::format("bit operations take integers, not {}", to_string(type)),
                op == Op::bit_xor ? "a power is written x ** y"
                                  : "bracket comparisons, as in (x > 0) & (x < 1)");
    }
    const bool counts_bools = rule == TypeRule::arithmetic || rule == TypeRule::shift;
    return counts_bools && type.dtype == DType::boolean ? Type{DType::i64} : type;
}

}  // namespace

Array elementwise(Context& cx, Op op, std::vector<Array> operands) {
    const TypeRule rule = info(op).rule;
    if (rule == TypeRule::comparison) return compare(cx, op, operands[0], operands[1]);
    if (std::optional<Array> folded = fold_integer_constants(cx, op, operands)) return *folded;
    if (rule == TypeRule::rounding && !is_float(operands[0].type.dtype)) return operands[0];

    const Type type = operand_type(cx, op, operands);
    const bool is_shift = op == Op::shift_left || op == Op::shift_right;
    if (is_shift && operands[1].type.untyped) operands[1] = as_shift_count(cx, operands[1]);
    for (Array& operand : operands) {
        const bool wraps =
            rule == TypeRule::bitwise || type.untyped || (is_shift && &operand == &operands[1]);
        operand = convert(cx, operand, type, wraps ? Fit::wrap : Fit::check);
    }
    return apply(cx, op, operands, rule == TypeRule::predicate ? Type{DType::boolean} : type);
}

Array where(Context& cx, const Array& condition, const Array& a, const Array& b) {
    const Type type = promote(cx, a.type, b.type);
    const Fit fit = type.untyped && type.dtype != DType::u64 ? Fit::wrap : Fit::check;
    Nodes operands{condition.node, convert(cx, a, type, fit).node, convert(cx, b, type, fit).node};
    if (!type.untyped) operands = hide_literals(cx, Op::select, operands);
    Array result = cx.array(cx.graph.apply(Op::select, operands), type);
    result.constant = condition.constant && a.constant && b.constant;
    return result;
}

}  // namespace gk::check
