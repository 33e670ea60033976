#include "compiler/plan/fuse/ties.hpp"

#include <algorithm>
#include <set>

namespace gk::plan {
namespace {

using namespace ir;

/// Chosen: so many tables fill the device. That leaves room for a kernel's others, and the host's.
constexpr int stored_tables_in_memory = 8;

}  // namespace

Ties::Ties(const Segment& segment, const Shapes& shapes, const DeviceLimits& limits,
           const Products& products, const Rescaling& rescaling, const Remedies& remedies,
           Cuts& cuts)
    : graph_(segment.graph),
      shapes_(shapes),
      rescaling_(rescaling),
      remedies_(remedies),
      cuts_(cuts),
      most_stored_bytes_(limits.memory_bytes / stored_tables_in_memory),
      rules_(graph_.size()) {
    for (const auto& [id, remedy] : remedies) {
        if (remedy == Remedy::stored) cuts.cut(id, "it must tie with itself in several places");
    }
    meetings_ = find_meetings(segment, shapes, rescaling);
    std::set<NodeId> tiled_terms;
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node& node = graph_[id];
        const Meeting meeting = meetings_[id];
        if (node.kind == NodeKind::reduce && node.math == MathMode::exact && is_short(id))
            rules_[id] = Rule::in_order;
        if (meeting == Meeting::none || node.host || cuts.is_cut(id)) continue;
        // Only `exact` keeps a division from becoming a product in some launches and not others.
        const bool divides = is_operation(node, Op::divide) &&
                             (meeting > Meeting::softmax || node.math == MathMode::fast);
        const bool multiplies = is_operation(node, Op::multiply) || divides;
        if (multiplies && is_float(node.dtype) && !tiled_terms.contains(id))
            rules_[id] = Rule::unfused;
        if (is_fold(node.kind)) {
            rules_[id] = rule_of_fold(id, meeting, products);
            const bool may_be_alike =
                rules_[id] == Rule::once && products.contains(id) && products.half_of(id);
            if (may_be_alike) tiled_terms.insert(node.operands[0]);
            if (rules_[id] != Rule::in_order && !may_be_alike) continue;
        }
        for (const NodeId operand : node.operands)
            meetings_[operand] = std::max(meetings_[operand], meeting);
    }
}

/// A softmax of a large table is worth its tiles, and the memory that it spares.
Ties::Rule Ties::rule_of_fold(NodeId id, Meeting meeting, const Products& products) const {
    if (meeting == Meeting::rescaled_softmax) return rules_[id];
    const bool is_short_sum =
        is_short(id) && (meeting > Meeting::softmax || !products.contains(id));
    if (can_be_in_order(id) && (is_short_sum || remedies_.contains(id))) return Rule::in_order;
    return meeting == Meeting::softmax && cuts_.is_expanding(id) ? Rule::none : Rule::once;
}

bool Ties::can_be_in_order(NodeId id) const {
    const Node& node = graph_[id];
    return node.kind == NodeKind::reduce && FoldParts(node).combiner != Combiner::custom &&
           !FoldParts(node).estimate && rescaling_.group_of(id) == nullptr;
}

bool Ties::is_short(NodeId fold) const {
    const FoldParts parts(graph_[fold]);
    Size terms = shapes_.elements(fold).tracer->size(1);
    for (const std::int64_t axis : parts.axes) terms = terms * shapes_[parts.arrays[0]][axis];
    return terms.constant().value_or(max_pinned_size + 1) <= max_pinned_size;
}

void Ties::note_made(std::span<const Making> makings) {
    for (const auto [id, way] : makings) {
        // What passes back through a softmax's maximum adds up to 0, with or without its tie.
        if (way == Making::Way::mending && meetings_[id] == Meeting::compared_softmax) continue;
        if (way != Making::Way::tiles || made_by_tiles_.insert(id).second) ++times_made_[id];
    }
}

Remedies Ties::further_remedies() const {
    Remedies further;
    for (const auto& [id, remedy] : remedies_) {
        if (remedy == Remedy::in_order && cuts_.is_cut(id)) further[id] = Remedy::stored;
    }
    for (const auto& [id, times] : times_made_) {
        if (times == 1 || remedies_.contains(id) || !(cuts_.is_cut(id) || cuts_.can_cut(id)))
            continue;
        const bool is_too_large =
            !cuts_.is_cut(id) && can_be_in_order(id) && cuts_.is_expanding(id) &&
            prefers(shapes_.elements(id) > most_stored_bytes_ / size_of(graph_[id].dtype));
        further[id] = is_too_large ? Remedy::in_order : Remedy::stored;
    }
    return further;
}

}  // namespace gk::plan
