#include "compiler/plan/fuse/split_domain.hpp"

#include <optional>
#include <ranges>
#include <set>

#include "compiler/plan/fuse/lowering.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The first node that `is_wanted`, among those that the root computes through nodes that
/// `leads_on`.
template <typename Wanted, typename Leads>
std::optional<NodeId> find_under(const Fusion& fusion, NodeId root, Wanted is_wanted,
                                 Leads leads_on) {
    std::set<NodeId> seen;
    for (Nodes pending{root}; !pending.empty();) {
        const NodeId id = pending.back();
        const Node& node = fusion.graph[id];
        pending.pop_back();
        if (node.host || (id != root && fusion.cuts.is_cut(id)) || !seen.insert(id).second)
            continue;
        if (is_wanted(id)) return id;
        if (leads_on(node))
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
    return std::nullopt;
}

bool is_pointwise(const Node& node) {
    return node.kind == NodeKind::elementwise || is_marker(node.kind);
}

/// Whether a reduction's result is repeated over the node's elements.
bool repeats_a_reduction(const Fusion& fusion, NodeId root) {
    const auto is_repeated = [&](NodeId id) {
        return fusion.graph[id].kind == NodeKind::reduce && !fusion.products.contains(id) &&
               prefers(fusion.shapes.elements(id) < fusion.shapes.elements(root));
    };
    const auto leads_on = [](const Node& node) {
        return is_pointwise(node) || node.kind == NodeKind::rearrange;
    };
    return find_under(fusion, root, is_repeated, leads_on).has_value();
}

/// Makes an axis start where the last `span` elements do, if the sizes divide.
void split(SplitDomain& domain, Size span) {
    for (Shape& axis : std::views::reverse(domain.factors)) {
        for (auto factor = axis.end(); factor != axis.begin();) {
            const Size size = *--factor;
            if (allows(span == 1)) return;
            if (allows(span % size == 0)) {
                span = span / size;
                continue;
            }
            if (!allows(size % span == 0)) return;
            *factor = pinned_if_small(span);
            axis.insert(factor, pinned_if_small(size / span));
            return;
        }
    }
}

}  // namespace

Shape SplitDomain::extents() const {
    Shape all;
    for (const Shape& axis : factors) all.insert(all.end(), axis.begin(), axis.end());
    return all;
}

SplitDomain split_at_reshape(const Fusion& fusion, NodeId stored) {
    const Shape& shape = fusion.shapes[stored];
    SplitDomain domain;
    for (const Size size : shape) domain.factors.push_back({size});
    const auto hides_rows = [&](NodeId id) {
        const Node& node = fusion.graph[id];
        return node.kind == NodeKind::reshape && !fusion.cuts.is_cut(source_of(node)) &&
               repeats_a_reduction(fusion, source_of(node)) && same_shape(fusion.shapes[id], shape);
    };
    const std::optional<NodeId> reshape =
        fusion.tracer.is_generic ? std::nullopt
                                 : find_under(fusion, stored, hides_rows, is_pointwise);
    if (!reshape) return domain;
    const Shape& before = fusion.shapes[source_of(fusion.graph[*reshape])];
    for (std::size_t axis = before.size(); axis-- > 1;)
        split(domain, product(fusion.tracer, std::span(before).subspan(axis)));
    return domain;
}

}  // namespace gk::plan
