#include "compiler/check/elementwise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/check/complex.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/mapping/body.hpp"
#include "compiler/check/twins.hpp"
#include "compiler/check/types.hpp"
#include "compiler/check/untyped_integers.hpp"
#include "support/setting.hpp"

namespace gk::check {
namespace {

using ir::TypeRule;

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
                                    const Type& type, bool may_wrap) {
    std::size_t length = 0;
    for (const Array& operand : operands) {
        if (operand.type.dtype != DType::i64) return std::nullopt;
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
        if (!may_wrap) require_exact(cx, op, items, elements.items.back());
    }
    return list_of(cx, std::move(elements), type);
}

/// The graph holds halves as `f32`, so a product keeps their type in its mode.
ir::MathMode math_of(Op op, const Type& type, ir::MathMode around) {
    if (op != Op::multiply || !is_half(type.dtype) || around == ir::MathMode::exact) return around;
    return type.dtype == DType::f16 ? ir::MathMode::of_f16 : ir::MathMode::of_bf16;
}

/// Either half of 16 bits holds an 8-bit float exactly, so its products are those of halves too.
ir::MathMode math_of_eight_bit_factors(Op op, std::span<const Array> given, ir::MathMode around) {
    const auto [narrow, wide] =
        std::minmax({given.front().type.dtype, given.back().type.dtype},
                    [](DType a, DType b) { return size_of(a) < size_of(b); });
    if (!is_eight_bit_float(narrow) || !is_half(wide)) return around;
    return math_of(op, {wide == DType::bf16 ? DType::bf16 : DType::f16}, around);
}

Array apply(Context& cx, Op op, const std::vector<Array>& operands, const Type& type,
            bool may_wrap = true) {
    Nodes nodes;
    for (const Array& operand : operands) nodes.push_back(operand.node);
    const Setting<ir::MathMode> math(cx.graph.math, math_of(op, type, cx.graph.math));
    Array result = cx.array(cx.graph.apply(op, hide_literals(cx, op, nodes)), type);
    if (const std::optional<Array> sizes = apply_to_sizes(cx, op, operands, type, may_wrap)) {
        // The device's own operation serves wherever the list is used as an array.
        result.elements = sizes->elements;
        if (is_host_list(cx, *sizes)) result = *sizes;
    } else if (!may_wrap) {
        require_exact(cx, op, nodes, result.node);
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

/// Whether the untyped array is, or comes from, a list. A choice among numbers is not.
bool is_list(const Context& cx, const Array& x) {
    if (!x.type.untyped) return false;
    for (Nodes pending{mapped_argument(cx.graph, x.node).value_or(x.node)}; !pending.empty();) {
        const ir::Node& node = cx.graph[pending.back()];
        pending.pop_back();
        if (node.rank == 0) continue;
        if (node.kind != ir::NodeKind::elementwise || node.op != Op::select) return true;
        pending.insert(pending.end(), node.operands.begin() + 1, node.operands.end());
    }
    return false;
}

Type operand_type(Context& cx, Op op, const std::vector<Array>& operands) {
    const TypeRule rule = info(op).rule;
    Type type = promote(cx, operands);
    if (is_eight_bit_float(type.dtype)) type = {DType::f32};
    const bool grows = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::pow ||
                       op == Op::shift_left;
    if (grows && is_integer(type.dtype) && size_of(type.dtype) < 4 &&
        std::ranges::any_of(operands, [&](const Array& x) { return is_list(cx, x); }))
        return {DType::i64};
    if (type.untyped) {
        const bool has_array =
            std::ranges::any_of(operands, [](const Array& x) { return x.rank > 0; });
        if (has_array) type = settled_type(cx, type);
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

/// Whether f32 gives the same result as f64 would, of the small whole numbers that blanks hold.
bool keeps_blanks_exact(Op op, std::span<const Array> operands) {
    const auto is_exact = [](const Array& x) { return !x.type.untyped && !x.type.stray; };
    return info(op).rule != TypeRule::floating && op != Op::pow &&
           std::ranges::all_of(operands, is_exact);
}

Array in_one_type(Context& cx, Op op, std::vector<Array> operands) {
    const TypeRule rule = info(op).rule;
    const Type type = operand_type(cx, op, operands);
    const Setting<ir::MathMode> math(cx.graph.math,
                                     math_of_eight_bit_factors(op, operands, cx.graph.math));
    const bool may_wrap =
        cx.in_fn() || is_float(type.dtype) || rule == TypeRule::bitwise ||
        std::ranges::any_of(operands, [](const Array& x) { return !x.type.untyped; });
    const bool is_shift = op == Op::shift_left || op == Op::shift_right;
    if (is_shift && operands[1].type.untyped) operands[1] = as_shift_count(cx, operands[1]);
    for (Array& operand : operands) {
        const bool wraps = rule == TypeRule::bitwise || (type.untyped && may_wrap) ||
                           (is_shift && &operand == &operands[1]);
        operand = convert(cx, operand, type, wraps ? Fit::wrap : Fit::check);
        if (op == Op::isinf || op == Op::isfinite) operand = round_half(cx, operand);
    }
    Array result = apply(cx, op, operands,
                         rule == TypeRule::predicate ? Type{DType::boolean} : type, may_wrap);
    if (op == Op::popcount) result.type.origin = Origin::plain;
    return result;
}

Array choose(Context& cx, const Array& condition, const Array& a, const Array& b) {
    const Type type = promote(cx, a.type, b.type);
    const Fit fit = type.untyped && type.dtype != DType::u64 ? Fit::wrap : Fit::check;
    Nodes operands{condition.node, convert(cx, a, type, fit).node, convert(cx, b, type, fit).node};
    if (!type.untyped) operands = hide_literals(cx, Op::select, operands);
    Array result = cx.array(cx.graph.apply(Op::select, operands), type);
    result.constant = condition.constant && a.constant && b.constant;
    return result;
}

}  // namespace

Array elementwise(Context& cx, Op op, const std::vector<Array>& operands) {
    if (has_complex(operands)) return complex_elementwise(cx, op, operands);
    const TypeRule rule = info(op).rule;
    if (rule == TypeRule::comparison) return compare(cx, op, operands[0], operands[1]);
    if (std::optional<Array> folded = fold_integer_constants(cx, op, operands)) return *folded;
    if (rule == TypeRule::rounding && !is_float(operands[0].type.dtype)) return operands[0];

    Array result = in_one_type(cx, op, operands);
    if (rule == TypeRule::predicate || keeps_blanks_exact(op, operands) || !may_twin(cx, operands))
        return result;
    return twinned(cx, std::move(result), operands,
                   [&](const std::vector<Array>& precise) { return in_one_type(cx, op, precise); });
}

ir::MathMode math_of_product(Context& cx, std::span<const Array> factors, const Type& type) {
    const ir::MathMode around = cx.graph.math;
    return math_of(
        Op::multiply, type,
        factors.size() == 2 ? math_of_eight_bit_factors(Op::multiply, factors, around) : around);
}

Array where(Context& cx, const Array& condition, const Array& a, const Array& b) {
    Array result = choose(cx, condition, a, b);
    if ((fits_f32(cx, a) && fits_f32(cx, b)) || !may_twin(cx, std::array{a, b})) return result;
    return twinned(cx, std::move(result), {a, b}, [&](const std::vector<Array>& precise) {
        return choose(cx, condition, precise[0], precise[1]);
    });
}

}  // namespace gk::check
