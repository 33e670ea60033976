#include "compiler/check/untyped_integers.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

constexpr const char* negative_power = "an integer to a negative power is not an integer";
constexpr const char* negative_power_hint = "make the base a float, as in 10.0 ** -3";

using Exact = __int128;

/// Beyond every constant, yet safe to multiply by one.
constexpr Exact too_large = Exact{1} << 65;

Exact saturating_product(Exact a, Exact b) {
    Exact product = 0;
    if (__builtin_mul_overflow(a, b, &product)) return too_large;
    return std::clamp(product, -too_large, too_large);
}

Exact floor_quotient(Exact a, Exact b) {
    if (b == 0) return 0;
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Exact exact_power(Context& cx, Exact base, Exact exponent) {
    if (exponent < 0) {
        cx.fail(ErrorKind::value, negative_power, negative_power_hint);
    }
    Exact power = 1;
    for (Exact left = exponent > 70 ? 70 + exponent % 2 : exponent; left > 0; --left) {
        power = saturating_product(power, base);
    }
    return power;
}

/// Python's integers, for the operations whose result may differ from a wrapping i64's.
std::optional<Exact> exact_result(Context& cx, Op op, Exact a, Exact b) {
    switch (op) {
        case Op::add: return a + b;
        case Op::subtract: return a - b;
        case Op::multiply: return saturating_product(a, b);
        case Op::floor_divide: return floor_quotient(a, b);
        case Op::modulo: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
        case Op::pow: return exact_power(cx, a, b);
        case Op::negate: return -a;
        case Op::abs: return a < 0 ? -a : a;
        case Op::sign: return std::clamp<Exact>(a, -1, 1);
        case Op::minimum: return std::min(a, b);
        case Op::maximum: return std::max(a, b);
        case Op::bit_and: return a & b;
        case Op::bit_or: return a | b;
        case Op::bit_xor: return a ^ b;
        case Op::bit_not: return ~a;
        case Op::shift_left:
            return b < 0 ? 0 : saturating_product(a, Exact{1} << std::min<Exact>(b, 65));
        case Op::shift_right: return a >> (b < 0 ? 65 : std::min<Exact>(b, 65));
        default: return std::nullopt;
    }
}

/// No array has more elements: see the manual's limits.
constexpr double max_size = 0x1p48;
/// How far back `greatest_magnitude` looks. Sizes are seldom more than a few operations away.
constexpr int max_bound_depth = 6;

/// A bound on the i64 node's magnitude, which spares work on sizes a check at every call.
double greatest_magnitude(const ir::GraphBuilder& g, NodeId id, int depth = 0) {
    const ir::Node& node = g[id];
    if (const std::optional<Scalar> value = g.constant_of(id)) return std::abs(value->as_float());
    if (node.kind == ir::NodeKind::dim) return max_size;
    if (node.kind != ir::NodeKind::elementwise || node.operands.size() < 2 ||
        depth == max_bound_depth)
        return INFINITY;
    const double a = greatest_magnitude(g, node.operands.end()[-2], depth + 1);
    const double b = greatest_magnitude(g, node.operands.back(), depth + 1);
    switch (node.op) {
        case Op::add:
        case Op::subtract: return a + b;
        case Op::multiply: return a * b;
        case Op::floor_divide: return a;
        case Op::select:
        case Op::minimum:
        case Op::maximum:
        case Op::modulo: return std::max(a, b);
        default: return INFINITY;
    }
}

/// The operation in f64, if it is one that can overflow.
std::optional<NodeId> estimate(ir::GraphBuilder& g, Op op, Nodes operands) {
    constexpr std::array may_overflow{Op::add,    Op::subtract, Op::multiply,     Op::pow,
                                      Op::negate, Op::abs,      Op::floor_divide, Op::shift_left};
    if (std::ranges::count(may_overflow, op) == 0) return std::nullopt;
    // A divisor of 0 gives 0, as the greatest one nearly does.
    if (op == Op::floor_divide) {
        operands[1] = g.select(g.apply(Op::equal, {operands[1], g.integer(0)}),
                               g.integer(INT64_MAX), operands[1]);
    }
    for (NodeId& operand : operands) operand = g.cast(operand, DType::f64);
    if (op != Op::shift_left) return g.apply(op, operands);
    return g.apply(Op::multiply, {operands[0], g.apply(Op::exp2, {operands[1]})});
}

void require_all(Context& cx, NodeId condition, const std::string& message) {
    if (cx.graph[condition].host) {
        cx.require_if_needed(condition, ErrorKind::value, message);
    } else {
        cx.assert_all(condition, message);
    }
}

}  // namespace

std::optional<Array> fold_integer_constants(Context& cx, Op op,
                                            const std::vector<Array>& operands) {
    std::vector<Exact> values;
    for (const Array& operand : operands) {
        const std::optional<Scalar> value = cx.graph.constant_of(operand.node);
        if (!value || !operand.type.untyped || is_float(value->dtype)) return std::nullopt;
        values.push_back(exact_value(*value));
    }
    const std::optional<Exact> result = exact_result(cx, op, values.front(), values.back());
    if (!result) return std::nullopt;
    if (!fits(*result, DType::i64) && !fits(*result, DType::u64)) {
        cx.fail(ErrorKind::value, "this constant integer does not fit 64 bits",
                "make one operand a float, as in 2.0 ** 64");
    }
    const DType type = fits(*result, DType::i64) ? DType::i64 : DType::u64;
    return cx.untyped(cx.graph.constant({type, static_cast<std::uint64_t>(*result)}));
}

void require_exact(Context& cx, Op op, const Nodes& operands, NodeId result) {
    ir::GraphBuilder& g = cx.graph;
    if (op == Op::pow) {
        require_all(cx, g.apply(Op::greater_equal, {operands[1], g.integer(0)}),
                    fmt::format("{}; {}", negative_power, negative_power_hint));
    }
    if (std::ranges::count(operands, result) > 0 || greatest_magnitude(g, result) < 0x1p62) return;
    const std::optional<NodeId> expected = estimate(g, op, operands);
    if (!expected) return;
    // Wrapping moves a result by a multiple of 2^64, which no rounding of the estimate comes near.
    const NodeId gap = g.apply(Op::subtract, {*expected, g.cast(result, DType::f64)});
    require_all(cx, g.apply(Op::less, {g.apply(Op::abs, {gap}), g.number(0x1p62, DType::f64)}),
                "this untyped integer overflows 64 bits; make an operand a float, or cast one to "
                "wrap, as in u64(a) * b");
}

}  // namespace gk::check
