// The builder's complex numbers.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/graph_builder.hpp"

namespace gk::ir {
namespace {

using Parts = std::array<NodeId, 2>;
/// Absent where it is known to be 0.
using Term = std::optional<NodeId>;

bool is_positive_zero(const GraphBuilder& g, NodeId id) {
    const std::optional<Scalar> value = g.constant_of(id);
    return value && value->bits == 0;
}

/// At most one is absent, so that the number still has its say in a result's shape.
std::array<Term, 2> terms_of(const GraphBuilder& g, const Parts& z) {
    if (is_positive_zero(g, z[1])) return {z[0], std::nullopt};
    return {is_positive_zero(g, z[0]) ? Term() : z[0], z[1]};
}

/// A real or an imaginary factor costs half as much, and makes no NaN of an infinity.
NodeId product_of(GraphBuilder& g, const Parts& z, const Parts& w) {
    const auto times = [&](Term x, Term y) {
        return x && y ? Term(g.apply(Op::multiply, {*x, *y})) : std::nullopt;
    };
    const auto combined = [&](Op op, Term x, Term y) {
        if (!y) return x ? *x : g.number(0, g.dtype(z[0]));
        if (!x) return op == Op::add ? *y : g.apply(Op::negate, {*y});
        return g.apply(op, {*x, *y});
    };
    const auto [a, b] = terms_of(g, z);
    const auto [c, d] = terms_of(g, w);
    const Term ac = times(a, c);
    const Term ad = times(a, d);
    const NodeId real = combined(Op::subtract, ac, times(b, d));
    return g.complex(real, combined(Op::add, ad, times(b, c)));
}

/// Smith's method (1962), which squares nothing that could overflow.
NodeId quotient_of(GraphBuilder& g, const Parts& z, const Parts& w) {
    const auto over = [&](NodeId x, NodeId y) { return g.apply(Op::divide, {x, y}); };
    if (is_positive_zero(g, w[1])) {
        const NodeId real = over(z[0], w[0]);
        return g.complex(real, over(z[1], w[0]));
    }
    const NodeId is_turned =
        g.apply(Op::less, {g.apply(Op::abs, {w[0]}), g.apply(Op::abs, {w[1]})});
    // Both are multiplied by -i where that makes the divisor's real part the larger.
    const auto turned = [&](const Parts& x) -> Parts {
        return {g.select(is_turned, x[1], x[0]),
                g.select(is_turned, g.apply(Op::negate, {x[0]}), x[1])};
    };
    const auto [a, b] = turned(z);
    const auto [c, d] = turned(w);
    const NodeId zero = g.number(0, g.dtype(c));
    const NodeId is_zero = g.apply(Op::equal, {c, zero});
    const NodeId ratio = g.select(is_zero, d, over(d, c));
    const auto scaled = [&](NodeId x) { return g.apply(Op::multiply, {x, ratio}); };
    const NodeId divisor = g.apply(Op::add, {c, scaled(d)});
    const NodeId real = over(g.apply(Op::add, {a, scaled(b)}), divisor);
    return g.complex(real, over(g.apply(Op::subtract, {b, scaled(a)}), divisor));
}

/// The operation on the real parts, and on the imaginary ones.
Parts on_each_part(GraphBuilder& g, Op op, const Nodes& operands) {
    Parts results{};
    for (const int which : {0, 1}) {
        Nodes own = operands;
        for (NodeId& operand : own) {
            if (is_complex(g.dtype(operand))) operand = g.parts(operand)[which];
        }
        results[which] = g.apply(op, std::move(own));
    }
    return results;
}

NodeId converted(GraphBuilder& g, NodeId x, DType type) {
    const DType from = g.dtype(x);
    if (from == type) return x;
    if (!is_complex(type)) {
        fail_at(g.program.sites, g.site, dsl::ErrorKind::type,
                fmt::format("{} cannot hold a complex number", name_of(type)),
                "take a part with real(z) or imag(z), or the magnitude with abs(z)");
    }
    const DType own = part_type(type);
    const Parts parts = is_complex(from) ? g.parts(x) : Parts{x, g.number(0, own)};
    const NodeId real = g.cast(parts[0], own);
    return g.complex(real, g.cast(parts[1], own));
}

[[noreturn]] void refuse(const GraphBuilder& g, Op op) {
    const TypeRule rule = info(op).rule;
    if (rule == TypeRule::comparison || rule == TypeRule::ordering) {
        fail_at(g.program.sites, g.site, dsl::ErrorKind::type, "complex numbers have no order",
                "compare abs(z), real(z) or imag(z)");
    }
    fail_at(g.program.sites, g.site, dsl::ErrorKind::type,
            fmt::format("'{}' takes real numbers, not complex ones", info(op).name));
}

}  // namespace

std::array<NodeId, 2> GraphBuilder::parts(NodeId z) {
    const Node& node = program.graph[z];
    if (is_operation(node, Op::complex)) return {node.operands[0], node.operands[1]};
    return {part(z, 0), part(z, 1)};
}

NodeId GraphBuilder::conjugate(NodeId z) {
    if (!is_complex(dtype(z))) return z;
    const auto [real, imaginary] = parts(z);
    return complex(real, apply(Op::negate, {imaginary}));
}

NodeId GraphBuilder::fourier(NodeId x, FourierKind kind, NodeId length) {
    const NodeId count =
        kind == FourierKind::from_real
            ? apply(Op::add, {apply(Op::floor_divide, {length, integer(2)}), integer(1)})
            : length;
    return add({NodeKind::fourier,
                kind == FourierKind::to_real ? part_type(dtype(x)) : complex_type(dtype(x)),
                rank(x),
                {x, length, count},
                {static_cast<std::int64_t>(kind)}});
}

NodeId GraphBuilder::apply_to_complex(Op op, DType result, const Nodes& operands) {
    const NodeId first = operands.front();
    const NodeId last = operands.back();
    const auto as_it_is = [&] {
        return add({.kind = NodeKind::elementwise,
                    .dtype = result,
                    .rank = std::max(rank(first), rank(last)),
                    .operands = operands,
                    .op = op});
    };
    if (op == Op::complex) {
        const Node& real = program.graph[first];
        const Node& imaginary = program.graph[last];
        const bool is_whole_again = is_operation(real, Op::real) &&
                                    is_operation(imaginary, Op::imag) &&
                                    real.operands == imaginary.operands;
        return is_whole_again ? real.operands[0] : as_it_is();
    }
    if (op == Op::real || op == Op::imag) {
        const Node& z = program.graph[first];
        const int which = op == Op::real ? 0 : 1;
        return is_operation(z, Op::complex) && rank(z.operands[1 - which]) == 0 ? z.operands[which]
                                                                                : as_it_is();
    }
    if (op == Op::cast) return converted(*this, first, result);
    if (op == Op::multiply || op == Op::divide) {
        const Parts left = parts(first);
        return (op == Op::multiply ? product_of : quotient_of)(*this, left, parts(last));
    }
    const bool is_linear =
        op == Op::add || op == Op::subtract || op == Op::negate || op == Op::select;
    const bool needs_both = op == Op::equal || op == Op::isfinite;
    if (!is_linear && !needs_both && op != Op::not_equal && info(op).rule != TypeRule::predicate)
        refuse(*this, op);
    const auto [real, imaginary] = on_each_part(*this, op, operands);
    if (is_linear) return complex(real, imaginary);
    return needs_both ? both(real, imaginary) : either(real, imaginary);
}

}  // namespace gk::ir
