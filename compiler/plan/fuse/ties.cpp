#include "compiler/plan/fuse/ties.hpp"

#include <algorithm>

#include "compiler/plan/fuse/meetings.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Chosen: so many `f32` take 4 GB. One thread for each sum is much slower than tiles are.
constexpr std::int64_t most_stored_elements = std::int64_t{1} << 30;

}  // namespace

Ties::Ties(const Segment& segment, const Shapes& shapes, const Products& products,
           const Rescaling& rescaling, const Remedies& remedies, Cuts& cuts)
    : graph_(segment.graph),
      shapes_(shapes),
      rescaling_(rescaling),
      remedies_(remedies),
      cuts_(cuts),
      rules_(graph_.size()) {
    for (const auto& [id, remedy] : remedies) {
        if (remedy == Remedy::stored) cuts.cut(id, "it must tie with itself in several places");
    }
    std::vector<Meeting> meetings = find_meetings(segment, shapes, rescaling);
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node& node = graph_[id];
        const Meeting meeting = meetings[id];
        if (meeting == Meeting::none || node.host || cuts.is_cut(id)) continue;
        if (is_float(node.dtype) && is_operation(node, Op::multiply)) rules_[id] = Rule::unfused;
        if (is_fold(node.kind)) {
            // A softmax of a large table is worth its tiles, and the memory that it spares.
            const bool is_short_sum =
                is_short(id) && (meeting == Meeting::exact || !products.contains(id));
            const bool is_in_order = can_be_in_order(id) && (is_short_sum || remedies.contains(id));
            if (meeting == Meeting::rescaled_softmax ||
                (meeting == Meeting::softmax && !is_in_order && cuts.is_expanding(id)))
                continue;
            rules_[id] = is_in_order ? Rule::in_order : Rule::once;
            if (!is_in_order) continue;
        }
        for (const NodeId operand : node.operands)
            meetings[operand] = std::max(meetings[operand], meeting);
    }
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

void Ties::note_made(NodeSpan results) {
    for (const NodeId id : results) ++times_made_[id];
}

Remedies Ties::further_remedies() const {
    Remedies further;
    for (const auto& [id, remedy] : remedies_) {
        if (remedy == Remedy::in_order && cuts_.is_cut(id)) further[id] = Remedy::stored;
    }
    for (const auto& [id, times] : times_made_) {
        if (times == 1 || remedies_.contains(id) || !(cuts_.is_cut(id) || cuts_.can_cut(id)))
            continue;
        const bool is_too_large = !cuts_.is_cut(id) && can_be_in_order(id) &&
                                  cuts_.is_expanding(id) &&
                                  prefers(shapes_.elements(id) > most_stored_elements);
        further[id] = is_too_large ? Remedy::in_order : Remedy::stored;
    }
    return further;
}

}  // namespace gk::plan
