#include "compiler/plan/fuse/meetings.hpp"

#include <algorithm>
#include <limits>

#include "compiler/ir/picks.hpp"

namespace gk::plan {
namespace {

using namespace ir;

using Bits = std::uint64_t;

/// Whether it is a view of an input, which nothing works out.
bool is_given(const Graph& graph, NodeId id) {
    while (is_view(graph[id].kind) || is_marker(graph[id].kind)) id = source_of(graph[id]);
    return graph[id].kind == NodeKind::input;
}

/// The array of which the node takes some elements by their place. Short axes are left out: they
/// are those of a fn's vectors, whose elements one thread works out together.
std::optional<NodeId> indexed_by(const Graph& graph, const Node& node, const Shapes& shapes) {
    if (node.kind == NodeKind::gather) return GatherParts(node).source;
    if (node.kind != NodeKind::slice || is_given(graph, source_of(node))) return std::nullopt;
    const SliceParts slice(node);
    const bool is_short = shapes[slice.source][slice.axis].constant().value_or(
                              max_pinned_size + 1) <= max_pinned_size;
    return !is_short && prefers(shapes.host(slice.range.count) == 1) ? std::optional(slice.source)
                                                                     : std::nullopt;
}

/// A node that takes some of an array's elements.
struct Pick {
    NodeId node = 0;
    NodeId array = 0;
};

std::vector<Pick> picks_in(const Graph& graph, const Shapes& shapes) {
    std::vector<Pick> picks;
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (graph[id].host) continue;
        std::optional<NodeId> array = ordered_by(graph[id]);
        if (!array) array = indexed_by(graph, graph[id], shapes);
        if (array && !is_given(graph, *array)) picks.push_back({id, *array});
    }
    return picks;
}

/// Follows as many picks at once as `Bits` has bits.
class Finder {
public:
    Finder(const Segment& segment, std::span<const Pick> picks, const Rescaling& rescaling)
        : graph_(segment.graph), notes_(graph_.size()) {
        for (Bits bit = 1; const auto [node, array] : picks) {
            notes_[node].own = bit;
            notes_[array].picked_by |= bit;
            if (graph_[node].kind == NodeKind::reduce) extremes_ |= bit;
            if (rescaling.group_of(node) != nullptr) rescaled_ |= bit;
            bit <<= 1;
        }
        for (NodeId id = graph_.size(); id-- > 0;) pass_back(id);
        for (NodeId id = 0; id < graph_.size(); ++id) follow(id);
        for (const Assignment& output : segment.outputs) {
            ++notes_[output.value].users;
            for (NodeId id = output.value;; id = source_of(graph_[id])) {
                exact_ |= notes_[id].picked_by;
                if (!is_view(graph_[id].kind)) break;
            }
        }
    }

    [[nodiscard]] Meeting meeting_of(NodeId id) const {
        const Bits picks = notes_[id].users > 1 ? notes_[id].picked_by : 0;
        if ((picks & (exact_ | met_) & ~softmaxes_) != 0) return Meeting::exact;
        if ((picks & exact_) != 0) return Meeting::compared_softmax;
        if ((picks & met_ & ~rescaled_) != 0) return Meeting::softmax;
        return (picks & met_) != 0 ? Meeting::rescaled_softmax : Meeting::none;
    }

private:
    struct Note {
        int users = 0;
        Bits own = 0;
        Bits picked_by = 0;
        /// The picks whose results, and those whose whole arrays, it is made from point by point.
        Bits from_picked = 0, from_whole = 0;
    };

    void pass_back(NodeId id) {
        const Node& node = graph_[id];
        if (node.host) return;
        for (const NodeId operand : node.operands) {
            ++notes_[operand].users;
            if (passes_on(graph_, node, operand)) notes_[operand].picked_by |= notes_[id].picked_by;
        }
    }

    void follow(NodeId id) {
        const Node& node = graph_[id];
        if (node.host) return;
        Note& note = notes_[id];
        const bool is_pointwise = node.kind == NodeKind::elementwise || is_index_map(node.kind) ||
                                  is_marker(node.kind) || node.kind == NodeKind::stretch ||
                                  node.kind == NodeKind::loop || node.kind == NodeKind::result;
        Bits meeting = 0;
        for (const NodeId operand : node.operands) {
            const Note& theirs = notes_[operand];
            meeting |=
                (note.from_picked & theirs.from_whole) | (note.from_whole & theirs.from_picked);
            if (is_pointwise || ordered_by(node)) note.from_picked |= theirs.from_picked;
            if (is_pointwise) note.from_whole |= theirs.from_whole;
        }
        note.from_picked |= note.own;
        note.from_whole = (note.from_whole | note.picked_by) & ~note.own;
        if (node.kind != NodeKind::elementwise) return;
        if (info(node.op).rule == TypeRule::comparison) exact_ |= meeting;
        if (node.op != Op::select && node.op != Op::multiply) met_ |= meeting;
        if (node.op == Op::exp || node.op == Op::exp2)
            softmaxes_ |= note.from_picked & note.from_whole & extremes_;
    }

    const Graph& graph_;
    std::vector<Note> notes_;
    Bits extremes_ = 0, rescaled_ = 0;
    Bits met_ = 0, exact_ = 0, softmaxes_ = 0;
};

}  // namespace

std::vector<Meeting> find_meetings(const Segment& segment, const Shapes& shapes,
                                   const Rescaling& rescaling) {
    std::vector<Meeting> meetings(segment.graph.size());
    const std::vector<Pick> picks = picks_in(segment.graph, shapes);
    for (std::span rest(picks); !rest.empty();) {
        const std::size_t count =
            std::min<std::size_t>(rest.size(), std::numeric_limits<Bits>::digits);
        const Finder finder(segment, rest.first(count), rescaling);
        for (NodeId id = 0; id < meetings.size(); ++id)
            meetings[id] = std::max(meetings[id], finder.meeting_of(id));
        rest = rest.subspan(count);
    }
    return meetings;
}

}  // namespace gk::plan
