#include "compiler/plan/fuse/rescaling.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/fuse/row_results.hpp"
#include "compiler/plan/fuse/strides.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Reading a term tries both sides of each product, so its depth is bounded.
constexpr int max_term_depth = 8;
/// Each weight is another sum in every thread's registers.
constexpr std::size_t max_weights = 4;

bool is_reduction(const Node& node, Combiner combiner) {
    return node.kind == NodeKind::reduce && FoldParts(node).combiner == combiner;
}

/// Whether computing `id` takes `needed`.
bool needs(const Graph& graph, NodeId id, NodeId needed) {
    std::set<NodeId> seen;
    for (std::vector<NodeId> pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        pending.pop_back();
        if (next == needed) return true;
        if (next < needed || graph[next].host || !seen.insert(next).second) continue;
        pending.insert(pending.end(), graph[next].operands.begin(), graph[next].operands.end());
    }
    return false;
}

/// x - m, times a host scalar.
struct Gap {
    NodeId maximum = 0;
    Product rate;
    bool is_negated = false;
};

struct Term {
    Gap gap;
    bool counts_top = false;
    bool is_negated = false;
    Product factors;
};

using Terms = std::vector<Term>;

/// Reads what a sum adds up as terms of the rule's form.
class TermReader {
public:
    TermReader(const Graph& graph, const Shapes& shapes, NodeId added, AxisSpan axes)
        : graph_(graph), shapes_(shapes), axes_(axes), added_(added) {}

    /// None if it has another form.
    [[nodiscard]] Terms read() const { return terms(added_, 0); }

    [[nodiscard]] bool varies_along_row(NodeId id) const {
        const int missing = graph_[added_].rank - graph_[id].rank;
        return std::ranges::any_of(axes_, [&](std::int64_t axis) {
            return axis >= missing && !shapes_[id][axis - missing].is(1);
        });
    }

private:
    [[nodiscard]] NodeId unmarked(NodeId id) const {
        while (is_marker(graph_[id].kind)) id = source_of(graph_[id]);
        return id;
    }

    /// Null unless it is elementwise work.
    [[nodiscard]] const Node* operation(NodeId id) const {
        const Node& node = graph_[unmarked(id)];
        return node.kind == NodeKind::elementwise && !node.host ? &node : nullptr;
    }

    /// The maximum of `x` over the sum's axes, if `id` is that with those axes kept.
    [[nodiscard]] std::optional<NodeId> kept_maximum(NodeId id, NodeId x) const {
        std::vector<std::int64_t> sources(graph_[id].rank);
        std::iota(sources.begin(), sources.end(), 0);
        for (id = unmarked(id); graph_[id].kind == NodeKind::rearrange;
             id = unmarked(source_of(graph_[id]))) {
            for (std::int64_t& source : sources)
                source = source < 0 ? -1 : RearrangeParts(graph_[id]).axes[source];
        }
        const Node& node = graph_[id];
        if (!is_reduction(node, Combiner::maximum) || node.dtype != graph_[added_].dtype ||
            unmarked(FoldParts(node).arrays[0]) != unmarked(x) ||
            !std::ranges::equal(FoldParts(node).axes, axes_) ||
            !same_shape(shapes_[x], shapes_[added_]))
            return std::nullopt;
        std::vector<std::int64_t> kept(node.rank);
        std::iota(kept.begin(), kept.end(), 0);
        for (const std::int64_t axis : axes_) kept.insert(kept.begin() + axis, -1);
        sources.insert(sources.begin(), kept.size() - sources.size(), -1);
        return sources == kept ? std::optional(id) : std::nullopt;
    }

    [[nodiscard]] std::optional<Gap> gap(NodeId id, int depth) const {
        const Node* const node = operation(id);
        if (node == nullptr || depth > max_term_depth) return std::nullopt;
        const NodeId first = node->operands.front();
        const NodeId last = node->operands.back();
        if (node->op == Op::subtract) {
            if (const auto maximum = kept_maximum(last, first)) return Gap{*maximum};
            if (const auto maximum = kept_maximum(first, last)) return Gap{*maximum, {}, true};
        }
        const bool scales_last = node->op == Op::multiply && graph_[first].host;
        const bool scales_first =
            (node->op == Op::multiply || node->op == Op::divide) && graph_[last].host;
        if (!scales_first && !scales_last && node->op != Op::negate) return std::nullopt;
        std::optional<Gap> inner = gap(scales_last ? last : first, depth + 1);
        if (inner && node->op == Op::negate) inner->is_negated = !inner->is_negated;
        if (inner && node->op != Op::negate)
            inner->rate.push_back({scales_last ? first : last, node->op == Op::divide});
        return inner;
    }

    /// Of `x - m == 0`.
    [[nodiscard]] Terms top_count(NodeId id) const {
        const Node* test = operation(id);
        while (test != nullptr && test->op == Op::cast) test = operation(test->operands[0]);
        if (test == nullptr || test->op != Op::equal) return {};
        const Node& zero = graph_[test->operands[1]];
        const std::optional<Gap> own = gap(test->operands[0], max_term_depth);
        if (!own || zero.kind != NodeKind::constant || constant_value(zero).as_float() != 0)
            return {};
        return {{.gap = *own, .counts_top = true}};
    }

    [[nodiscard]] Terms times(NodeId id, Factor factor, int depth) const {
        Terms all = terms(id, depth + 1);
        for (Term& term : all) term.factors.push_back(factor);
        return all;
    }

    [[nodiscard]] Terms terms(NodeId id, int depth) const {
        const Node* const node = operation(id);
        if (node == nullptr || depth > max_term_depth) return {};
        const NodeId first = node->operands.front();
        const NodeId last = node->operands.back();
        if (node->op == Op::cast) return top_count(id);
        if (node->op == Op::exp) {
            const std::optional<Gap> own = gap(first, 0);
            return own ? Terms{{*own}} : Terms{};
        }
        if (node->op == Op::multiply || node->op == Op::divide) {
            Terms all = times(first, {last, node->op == Op::divide}, depth);
            return all.empty() && node->op == Op::multiply ? times(last, {first}, depth) : all;
        }
        // Any other difference could lose digits by being summed side by side.
        if (node->op != Op::subtract) return {};
        Terms all = terms(first, depth + 1);
        const Terms taken = terms(last, depth + 1);
        if (all.empty() || taken.size() != 1 || !taken[0].counts_top) return {};
        all.push_back(taken[0]);
        all.back().is_negated = true;
        return all;
    }

    const Graph& graph_;
    const Shapes& shapes_;
    AxisSpan axes_;
    NodeId added_;
};

/// The factor of x - m in an exponent, as a host scalar.
Size rate_of(const Gap& gap, DType type, const Shapes& shapes, Tracer& tracer) {
    Size rate = tracer.constant(Scalar::of_float(gap.is_negated ? -1 : 1, type));
    for (const auto [node, divides] : gap.rate)
        rate = tracer.apply(divides ? Op::divide : Op::multiply, type,
                            std::array{rate, shapes.host(node)});
    return rate;
}

bool is_positive_and_finite(Size rate, DType type) {
    const auto is_less = [&](Size a, Size b) {
        return allows(rate.tracer->apply(Op::less, DType::boolean, std::array{a, b}));
    };
    return is_less(rate.tracer->constant(Scalar::of_float(0, type)), rate) &&
           is_less(rate, rate.tracer->constant(Scalar::highest(type)));
}

/// The group with this sum too, unless the sum does not fit it.
std::optional<RescaledGroup> joined(RescaledGroup group, NodeId sum, const TermReader& reader,
                                    const Terms& terms, const Graph& graph, const Shapes& shapes) {
    const NodeId maximum = terms[0].gap.maximum;
    const DType type = graph[sum].dtype;
    for (const Term& term : terms) {
        if (term.gap.maximum != maximum) return std::nullopt;
        Product weight;
        RescaledTerm& own = group.sums[sum].emplace_back(
            RescaledTerm{.counts_top = term.counts_top, .is_negated = term.is_negated});
        for (const Factor factor : term.factors) {
            const bool varies = reader.varies_along_row(factor.node);
            if (varies && (term.counts_top || needs(graph, factor.node, maximum)))
                return std::nullopt;
            (varies ? weight : own.per_row).push_back(factor);
        }
        own.weight = std::ranges::find(group.weights, weight) - group.weights.begin();
        if (own.weight == group.weights.size()) group.weights.push_back(std::move(weight));
        group.keeps_top_apart = group.keeps_top_apart || term.counts_top;
        if (term.counts_top) continue;

        const Size rate = rate_of(term.gap, type, shapes, *shapes.elements(sum).tracer);
        if (group.rate ? group.rate->id != rate.id : !is_positive_and_finite(rate, type))
            return std::nullopt;
        group.rate = rate;
    }
    if (group.weights.size() > max_weights) return std::nullopt;
    return group;
}

/// The sum as one of `weights` times the chain's factor, if the weights have the rule's form once
/// their new axes are taken away.
std::optional<RescaledGroup> chained(NodeId sum, NodeId weights, Chain chain, const Graph& graph,
                                     const Shapes& shapes, const Products& products) {
    const FoldParts parts(graph[sum]);
    const NodeId added = parts.arrays[0];
    for (int axis = graph[weights].rank - graph[added].rank; axis < graph[weights].rank; ++axis)
        chain.axes.push_back(std::max(axis, -1));
    for (; is_marker(graph[weights].kind) || graph[weights].kind == NodeKind::rearrange;
         weights = source_of(graph[weights])) {
        for (std::int64_t& axis : chain.axes) {
            if (axis >= 0 && !is_marker(graph[weights].kind))
                axis = RearrangeParts(graph[weights]).axes[axis];
        }
    }
    if (shapes.elements(weights).id == shapes.elements(added).id) return std::nullopt;
    std::vector<std::int64_t> summed;
    for (const std::int64_t axis : parts.axes) {
        if (chain.axes[axis] < 0 || shapes[weights][chain.axes[axis]].is(1)) return std::nullopt;
        summed.push_back(chain.axes[axis]);
    }
    const TermReader reader(graph, shapes, weights, summed);
    const Terms terms = reader.read();
    if (terms.size() != 1 || terms[0].counts_top) return std::nullopt;
    const NodeId maximum = terms[0].gap.maximum;
    const NodeId x = FoldParts(graph[maximum]).arrays[0];
    if (needs(graph, chain.factor, maximum) || !products.underlies(x)) return std::nullopt;
    return joined({.x = x, .chain = std::move(chain)}, sum, reader, terms, graph, shapes);
}

std::optional<RescaledGroup> chained(NodeId sum, const Graph& graph, const Shapes& shapes,
                                     const Products& products) {
    const Node& term = graph[FoldParts(graph[sum]).arrays[0]];
    if (term.kind != NodeKind::elementwise || term.op != Op::multiply) return std::nullopt;
    for (const int side : {0, 1}) {
        const Chain chain{.factor = term.operands[1 - side], .math = term.math};
        if (auto group = chained(sum, term.operands[side], chain, graph, shapes, products))
            return group;
    }
    return std::nullopt;
}

}  // namespace

Rescaling::Rescaling(const Graph& graph, const Shapes& shapes, const DeviceLimits& limits,
                     const Products& products, Cuts& cuts) {
    Nodes sums;
    std::set<NodeId> in_chains;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!is_reduction(graph[id], Combiner::sum) || !is_float(graph[id].dtype) ||
            FoldParts(graph[id]).estimate || FoldParts(graph[id]).axes.empty() ||
            shapes.is_empty(id))
            continue;
        if (std::optional<RescaledGroup> group = chained(id, graph, shapes, products)) {
            in_chains.insert(group->x);
            groups_.emplace(id, std::move(*group));
        } else {
            sums.push_back(id);
        }
    }
    std::set<NodeId> off_chip;
    for (const NodeId id : sums) {
        const AxisSpan axes = FoldParts(graph[id]).axes;
        const TermReader reader(graph, shapes, FoldParts(graph[id]).arrays[0], axes);
        const Terms terms = reader.read();
        if (terms.empty()) continue;

        const NodeId maximum = terms[0].gap.maximum;
        const NodeId x = FoldParts(graph[maximum]).arrays[0];
        // Outside its tiles, the CPU takes one point at a time, and would pay a second exponential.
        if (limits.kind == DeviceLimits::Kind::cpu && !in_chains.contains(x)) continue;
        const auto is_longer_than = [&](std::int64_t points) {
            return prefers(shapes.elements(x) > shapes.elements(id) * points);
        };
        const bool is_along = prefers(product(*shapes.elements(x).tracer,
                                              std::span(shapes[x]).subspan(axes.back() + 1)) <= 4);
        const bool is_computed = in_chains.contains(x) || cuts.is_expanding(x);
        const bool is_off_chip =
            !is_computed && (is_longer_than(cuda::longest_row_on_chip(limits, is_along)) ||
                             (is_longer_than(cuda::longest_turned_row(limits)) &&
                              reads_strided_rows(graph, shapes, x)));
        // A row that only gives its sums streams past, where it would otherwise need a cluster.
        const bool streams = is_along && is_longer_than(cuda::longest_row_of_block(limits)) &&
                             !is_spread_again(id, graph, shapes);
        if (!(is_computed ? is_longer_than(max_pinned_size) : is_off_chip || streams)) continue;

        const auto known = groups_.find(maximum);
        std::optional<RescaledGroup> group =
            joined(known != groups_.end() ? known->second : RescaledGroup{x}, id, reader, terms,
                   graph, shapes);
        if (!group) continue;
        groups_.insert_or_assign(maximum, std::move(*group));
        maxima_[id] = maximum;
        if (is_off_chip) off_chip.insert(maximum);
    }
    for (const NodeId maximum : off_chip)
        cut_row_results(maximum, groups_.at(maximum), graph, shapes, limits, cuts);
}

const RescaledGroup* Rescaling::group_of(NodeId reduction) const {
    const auto sum = maxima_.find(reduction);
    const auto group = groups_.find(sum != maxima_.end() ? sum->second : reduction);
    return group != groups_.end() ? &group->second : nullptr;
}

}  // namespace gk::plan
