#include "compiler/plan/fuse/products.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// A term is opened no further than into so many factors.
constexpr std::size_t most_factors = 8;
/// The least results that a factor's element serves, which is half of the narrowest tile.
constexpr std::int64_t least_uses = 8;
/// Fewer terms than these do not fill one tile.
constexpr std::int64_t least_terms = 1 << 14;

NodeId unmarked(const Graph& graph, NodeId id) {
    while (is_marker(graph[id].kind)) id = source_of(graph[id]);
    return id;
}

/// What the sum adds up, less any divisors.
NodeId term_of(const Graph& graph, NodeId sum) {
    NodeId term = unmarked(graph, FoldParts(graph[sum]).arrays[0]);
    while (is_operation(graph[term], Op::divide)) term = unmarked(graph, graph[term].operands[0]);
    return term;
}

Nodes multiplied_in(const Graph& graph, NodeId term) {
    Nodes factors{term};
    for (std::size_t i = 0; i < factors.size() && factors.size() < most_factors;) {
        const Node& node = graph[unmarked(graph, factors[i])];
        if (is_operation(node, Op::multiply)) {
            factors[i] = node.operands[0];
            factors.push_back(node.operands[1]);
        } else {
            ++i;
        }
    }
    return factors;
}

}  // namespace

Products::Products(const Segment& segment, const Shapes& shapes, const DeviceLimits& limits,
                   Cuts& cuts)
    : graph_(segment.graph),
      shapes_(shapes),
      limits_(limits),
      cuts_(cuts),
      factors_(graph_.size()) {
    if (limits.is_generic) return;
    const bool cuts_factors = limits.kind == DeviceLimits::Kind::cuda;
    for (NodeId id = 0; id < graph_.size(); ++id) {
        const Node& node = graph_[id];
        if (node.kind != NodeKind::reduce || FoldParts(node).combiner != Combiner::sum ||
            !is_float(node.dtype))
            continue;
        factors_[id] = find_factors(id);
        for (const Factor& factor : factors_[id]) {
            if (cuts_factors && is_better_stored(factor, id))
                cuts.cut(factor.node, "it is a factor of a product");
        }
    }
    if (!cuts_factors) return;
    cut_shared_factors();
    narrow_cuts(segment);
}

/// As the factors of a gradient's products are. Stored, they go into tiles as they are, and a small
/// product need not wait for them to be made again.
void Products::cut_shared_factors() {
    std::set<NodeId> seen;
    for (NodeId id = 0; id < graph_.size(); ++id) {
        for (const auto& [factor, uses] : factors_[id]) {
            const Node& node = graph_[factor];
            const bool is_widened =
                is_operation(node, Op::cast) && graph_[node.operands[0]].kind == NodeKind::input;
            const bool is_small = has_few_terms(id);
            if (node.kind != NodeKind::elementwise || is_widened || !(is_small || half_of(id)) ||
                seen.insert(factor).second)
                continue;
            if ((is_small || holds(uses > cuda::most_chained_features(limits_))) &&
                cuts_.can_cut(factor) && !cuts_.is_expanding(factor))
                cuts_.cut(factor, "it is a factor of several products");
        }
    }
}

std::vector<Products::Factor> Products::find_factors(NodeId sum) const {
    const FoldParts parts(graph_[sum]);
    const int rank = graph_[parts.arrays[0]].rank;
    const Size one = shapes_.elements(sum).tracer->size(1);
    const auto extent = [&](NodeId id, int axis) {
        if (graph_[id].kind == NodeKind::broadcast) id = source_of(graph_[id]);
        const int own = axis - (rank - graph_[id].rank);
        return own < 0 ? one : shapes_[id][own];
    };
    // How many of the other's rows each element meets, or 1 if it is the same for all terms.
    const auto uses_of = [&](NodeId id, NodeId other) {
        Size uses = one;
        bool is_summed = false;
        for (int axis = 0; axis < rank; ++axis) {
            if (std::ranges::count(parts.axes, axis) > 0) {
                is_summed = is_summed || !extent(id, axis).is(1);
            } else if (extent(id, axis).is(1)) {
                uses = uses * extent(other, axis);
            }
        }
        return is_summed ? uses : one;
    };
    const Nodes all = multiplied_in(graph_, term_of(graph_, sum));
    for (const NodeId left : all) {
        for (const NodeId right : all) {
            std::vector<Factor> pair{{left, uses_of(left, right)}, {right, uses_of(right, left)}};
            if (pair[0].uses.is(1) || pair[1].uses.is(1) ||
                !holds(min(pair[0].uses, pair[1].uses) >= least_uses) ||
                !holds(shapes_.elements(parts.arrays[0]) >= least_terms))
                continue;
            for (Factor& factor : pair) {
                while (is_view(graph_[factor.node].kind))
                    factor.node = source_of(graph_[factor.node]);
            }
            return pair;
        }
    }
    return {};
}

bool Products::has_few_terms(NodeId sum) const {
    return holds(shapes_.elements(FoldParts(graph_[sum]).arrays[0]) <=
                 cuda::most_few_pairs(limits_));
}

std::optional<DType> Products::half_of(NodeId id) const {
    return factor_type(graph_[term_of(graph_, id)].math);
}

Nodes Products::folds_under(NodeId id) const {
    Nodes folds;
    std::set<NodeId> seen;
    for (Nodes pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        const Node& node = graph_[next];
        pending.pop_back();
        if (node.host || cuts_.is_cut(next) || !seen.insert(next).second) continue;
        if (node.kind == NodeKind::reduce || node.kind == NodeKind::scan) {
            folds.push_back(next);
        } else {
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        }
    }
    return folds;
}

bool Products::underlies(NodeId id) const {
    return std::ranges::any_of(folds_under(id), [&](NodeId fold) { return contains(fold); });
}

/// Something must be stored unless one kernel can do both products, and the factor itself is then
/// the best choice: it is made once, and copied into tiles as it is.
bool Products::is_better_stored(const Factor& factor, NodeId sum) const {
    if (!cuts_.can_cut(factor.node)) return false;
    Nodes folds = folds_under(factor.node);
    if (folds.empty()) return false;
    const bool is_made_again = holds(factor.uses > cuda::most_chained_features(limits_));
    const bool has_other_folds =
        std::erase_if(folds, [&](NodeId fold) { return !contains(fold); }) > 0;
    if (!has_other_folds && has_few_terms(sum)) return true;
    if (folds.empty()) return is_made_again && !cuts_.is_expanding(factor.node);
    return is_made_again || std::ranges::any_of(folds, [&](NodeId product) {
               const NodeId terms = FoldParts(graph_[product]).arrays[0];
               return underlies(terms) ||
                      holds(shapes_.elements(terms) >
                            shapes_.elements(product) * cuda::longest_chained_depth(limits_));
           });
}

/// A stored node that only products of halves use is stored as that half.
void Products::narrow_cuts(const Segment& segment) {
    // What each node's users need of it, if they agree.
    std::vector<std::optional<DType>> needed(graph_.size());
    std::set<NodeId> terms;
    const auto need = [&](NodeId id, DType type) {
        needed[id] = needed[id].value_or(type) == type ? type : graph_[id].dtype;
    };
    for (const Assignment& output : segment.outputs) need(output.value, graph_[output.value].dtype);
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node& node = graph_[id];
        if (node.host) continue;
        const DType own = needed[id].value_or(node.dtype);
        const bool is_term = terms.contains(id);
        const bool is_computed =
            node.kind == NodeKind::elementwise || node.kind == NodeKind::reduce;
        if (own != node.dtype && cuts_.is_cut(id) && is_computed && !is_term) cuts_.narrow(id, own);
        std::optional<DType> passed;
        if ((is_term || is_view(node.kind)) && own != node.dtype) passed = own;
        if (contains(id) && term_of(graph_, id) == node.operands[0]) {
            passed = half_of(id);
            terms.insert(node.operands[0]);
        }
        for (const NodeId operand : node.operands)
            need(operand, passed.value_or(graph_[operand].dtype));
    }
}

}  // namespace gk::plan
