#include "compiler/plan/fuse/meetings.hpp"

#include <bit>

#include "compiler/ir/picks.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// A *pick* is a node that takes some of an array's elements, and has a bit here. In a large graph
/// several share a bit, which can only add meetings.
using Picks = std::uint64_t;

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

class Finder {
public:
    Finder(const Segment& segment, const Shapes& shapes, const Rescaling& rescaling)
        : graph_(segment.graph), notes_(graph_.size()) {
        for (const Assignment& output : segment.outputs) ++notes_[output.value].users;
        for (NodeId id = graph_.size(); id-- > 0;) mark_picked(id, shapes, rescaling);
        for (NodeId id = 0; id < graph_.size(); ++id) follow(id);
        for (const Assignment& output : segment.outputs) {
            for (NodeId id = output.value;; id = source_of(graph_[id])) {
                exact_ |= notes_[id].picked_by & by_order_;
                if (!is_view(graph_[id].kind)) break;
            }
        }
    }

    [[nodiscard]] Meeting meeting_of(NodeId id) const {
        const Picks picks = notes_[id].users > 1 ? notes_[id].picked_by : 0;
        if ((picks & (exact_ | (met_ & ~exponentiated_))) != 0) return Meeting::exact;
        if ((picks & met_ & unrescaled_) != 0) return Meeting::softmax;
        return (picks & met_) != 0 ? Meeting::rescaled_softmax : Meeting::none;
    }

private:
    struct Note {
        int users = 0;
        Picks own = 0;
        Picks picked_by = 0;
        /// Those whose results, and those whose whole arrays, it is made from point by point.
        Picks from_picked = 0, from_whole = 0;
    };

    void mark_picked(NodeId id, const Shapes& shapes, const Rescaling& rescaling) {
        const Node& node = graph_[id];
        if (node.host) return;
        const std::optional<NodeId> ordered = ordered_by(node);
        const std::optional<NodeId> array = ordered ? ordered : indexed_by(graph_, node, shapes);
        if (array && !is_given(graph_, *array)) {
            notes_[*array].picked_by |= notes_[id].own = next_;
            if (ordered) by_order_ |= next_;
            if (rescaling.group_of(id) == nullptr) unrescaled_ |= next_;
            next_ = std::rotl(next_, 1);
        }
        for (const NodeId operand : node.operands) {
            ++notes_[operand].users;
            if (passes_elements_on(node) && graph_[operand].dtype != DType::boolean &&
                graph_[operand].kind != NodeKind::position && !graph_[operand].host)
                notes_[operand].picked_by |= notes_[id].picked_by;
        }
    }

    void follow(NodeId id) {
        const Node& node = graph_[id];
        if (node.host) return;
        Note& note = notes_[id];
        const bool is_pointwise = node.kind == NodeKind::elementwise || passes_elements_on(node) ||
                                  node.kind == NodeKind::loop || node.kind == NodeKind::result;
        Picks meeting = 0;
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
        met_ |= node.op == Op::subtract ? meeting : meeting & by_order_;
        if (node.op == Op::exp) exponentiated_ |= note.from_picked & note.from_whole;
    }

    const Graph& graph_;
    std::vector<Note> notes_;
    Picks next_ = 1;
    Picks by_order_ = 0, unrescaled_ = 0;
    Picks met_ = 0, exact_ = 0, exponentiated_ = 0;
};

}  // namespace

std::vector<Meeting> find_meetings(const Segment& segment, const Shapes& shapes,
                                   const Rescaling& rescaling) {
    const Finder finder(segment, shapes, rescaling);
    std::vector<Meeting> meetings;
    for (NodeId id = 0; id < segment.graph.size(); ++id) meetings.push_back(finder.meeting_of(id));
    return meetings;
}

}  // namespace gk::plan
