// The gradient pass knows no sizes and no values, so it spells out cases that seldom arise. Here
// they are taken out of the way, and the gradient of a product is then seen to be a product.
#include <algorithm>
#include <optional>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/expand/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// `adjoint * factor`, but 0 where the adjoint is, whatever the factor.
struct MaskedProduct {
    NodeId adjoint, factor;
};

std::optional<MaskedProduct> as_masked_product(const Graph& graph, NodeId id) {
    const auto is_zero = [&](NodeId own) {
        return graph[own].kind == NodeKind::constant && constant_value(graph[own]).bits == 0;
    };
    const auto operands_if = [&](Op op, NodeId own) {
        return is_operation(graph[own], op) ? NodeSpan(graph[own].operands) : NodeSpan();
    };
    const NodeSpan sides = operands_if(Op::multiply, id);
    const NodeSpan choice = sides.empty() ? sides : operands_if(Op::select, sides[1]);
    const NodeSpan tests = choice.empty() ? choice : operands_if(Op::bit_or, choice[0]);
    if (tests.empty() || !is_zero(choice[2])) return std::nullopt;
    const NodeSpan unequal = operands_if(Op::not_equal, tests[0]);
    const NodeSpan finite = operands_if(Op::isfinite, tests[1]);
    if (unequal.empty() || unequal[0] != sides[0] || !is_zero(unequal[1]) || finite.empty() ||
        finite[0] != choice[1])
        return std::nullopt;
    return MaskedProduct{sides[0], choice[1]};
}

/// As the adjoint of a sum's terms is at the start of a sweep.
bool is_ones(const Graph& graph, NodeId id) {
    if (graph[id].kind != NodeKind::broadcast) return false;
    while (is_view(graph[id].kind)) id = source_of(graph[id]);
    return graph[id].kind == NodeKind::constant && constant_value(graph[id]).as_float() == 1;
}

NodeId plain_product(GraphBuilder& g, NodeSpan copies, MaskedProduct product, MathMode math) {
    g.math = math;
    const NodeId result = g.apply(Op::multiply, {copies[product.adjoint], copies[product.factor]});
    g.math = MathMode::standard;
    return result;
}

/// A sum without the windows that stand for axes that may have been broadcast.
struct BareSum {
    NodeId terms;
    Attributes axes;
    Attributes result_axes;  ///< as a `rearrange` of the bare sum has them
};

BareSum bare_sum(const Expandable& segment, const FoldParts& parts) {
    const Graph& graph = segment.graph;
    BareSum sum{parts.arrays[0], {parts.axes.begin(), parts.axes.end()}};
    Attributes collapsed;
    while (graph[sum.terms].kind == NodeKind::windows && !sum.axes.empty() &&
           sum.axes.back() == graph[sum.terms].rank - 1) {
        const WindowsParts window(graph[sum.terms]);
        const Shape& shape = segment.shapes[sum.terms];
        const bool is_kept = std::ranges::count(sum.axes, window.axis) == 0;
        if (!is_kept || !(shape.back().is(1) || shape[window.axis].is(1))) break;
        if (!shape.back().is(1)) collapsed.push_back(window.axis);
        sum.axes.pop_back();
        sum.terms = window.source;
    }
    for (int axis = 0, next = 0; axis < graph[sum.terms].rank; ++axis) {
        if (std::ranges::count(sum.axes, axis) == 0)
            sum.result_axes.push_back(std::ranges::count(collapsed, axis) > 0 ? -1 : next++);
    }
    sum.axes.insert(sum.axes.end(), collapsed.begin(), collapsed.end());
    std::ranges::sort(sum.axes);
    sum.axes.erase(std::ranges::unique(sum.axes).begin(), sum.axes.end());
    return sum;
}

/// Whether the terms far outnumber the elements of each factor, as in a product of matrices.
bool shares_factors(const Expandable& segment, NodeId terms, MaskedProduct product) {
    const Size count = segment.shapes.elements(terms);
    const auto is_shared = [&](NodeId factor) {
        while (is_view(segment.graph[factor].kind)) factor = source_of(segment.graph[factor]);
        return prefers(segment.shapes.elements(factor) * ExpansionTuning::least_factor_uses <=
                       count);
    };
    return prefers(count >= ExpansionTuning::large_product) && is_shared(product.adjoint) &&
           is_shared(product.factor);
}

}  // namespace

Expansion expand_adjoint_scaling(const Expandable& segment, NodeId id) {
    if (!is_operation(segment.graph[id], Op::multiply)) return {};
    const Nodes& sides = segment.graph[id].operands;
    if (is_ones(segment.graph, sides[0]) &&
        same_shape(segment.shapes[sides[1]], segment.shapes[id]))
        return [factor = sides[1]](GraphBuilder& /*g*/, NodeSpan copies) { return copies[factor]; };
    const std::optional<MaskedProduct> product = as_masked_product(segment.graph, id);
    if (!product || !segment.graph[product->factor].host) return {};
    const Size factor = segment.shapes.host(product->factor);
    if (!prefers(factor.tracer->apply(Op::isfinite, DType::boolean, std::array{factor}))) return {};
    return [=, math = segment.graph[id].math](GraphBuilder& g, NodeSpan copies) {
        return plain_product(g, copies, *product, math);
    };
}

Expansion expand_adjoint_sum(const Expandable& segment, NodeId id) {
    const Node& node = segment.graph[id];
    if (node.kind != NodeKind::reduce || FoldParts(node).combiner != Combiner::sum) return {};
    const BareSum sum = bare_sum(segment, FoldParts(node));
    std::optional<MaskedProduct> product = as_masked_product(segment.graph, sum.terms);
    if (product && (sum.axes.empty() || !shares_factors(segment, sum.terms, *product)))
        product.reset();
    if (!product && sum.terms == node.operands[0]) return {};
    return [=, math = segment.graph[sum.terms].math](GraphBuilder& g, NodeSpan copies) {
        NodeId total = copies[sum.terms];
        if (product) {
            // Only 0 times an infinity or a NaN tells the plain product apart, and that gives NaN.
            const NodeId estimate =
                g.reduce(plain_product(g, copies, *product, math), Combiner::sum, sum.axes);
            total = g.mended_sum(total, sum.axes, estimate);
        } else if (!sum.axes.empty()) {
            total = g.reduce(total, Combiner::sum, sum.axes);
        }
        return g.rearrange(total, sum.result_axes);
    };
}

}  // namespace gk::plan
