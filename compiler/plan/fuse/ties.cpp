#include "compiler/plan/fuse/ties.hpp"

#include <algorithm>
#include <array>

#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The array of which the node picks some elements by their order.
std::optional<NodeId> ordered_by(const Node& node) {
    const auto picks = [](Combiner combiner) {
        return combiner == Combiner::minimum || combiner == Combiner::maximum;
    };
    if (node.kind == NodeKind::sort) return SortParts(node).keys;
    if (is_fold(node.kind) && picks(FoldParts(node).combiner)) return FoldParts(node).arrays[0];
    if (node.kind == NodeKind::scatter && picks(ScatterParts(node).combiner))
        return ScatterParts(node).values;
    return std::nullopt;
}

/// Whether each element is one of an operand's, but for its sign and its type.
bool passes_elements_on(const Node& node) {
    return is_index_map(node.kind) || is_marker(node.kind) || node.kind == NodeKind::stretch ||
           std::ranges::any_of(
               std::array{Op::cast, Op::negate, Op::abs, Op::select, Op::minimum, Op::maximum},
               [&](Op op) { return is_operation(node, op); });
}

/// As a distance in space is. A longer one is a loop, whose terms fuse in only one way.
bool is_short_sum(const Node& node, const Shapes& shapes) {
    if (node.kind != NodeKind::reduce || FoldParts(node).combiner != Combiner::sum) return false;
    return std::ranges::all_of(FoldParts(node).axes, [&](std::int64_t axis) {
        return shapes[node.operands[0]][axis].constant().value_or(Unrolling::row_points + 1) <=
               Unrolling::row_points;
    });
}

struct Need {
    bool is_picked = false;  ///< some of its elements are, by their order
    bool ties = false;       ///< it is worked out again for such an array
    /// A softmax minds only an error that is large beside 1, which none within a sum is.
    bool minds_sums = false;
};

}  // namespace

std::vector<bool> products_under_ties(const Segment& segment, const Shapes& shapes,
                                      const Cuts& cuts, const Products& products,
                                      const Rescaling& rescaling) {
    const Graph& graph = segment.graph;
    std::vector<int> users(graph.size());
    for (const Assignment& output : segment.outputs) ++users[output.value];
    std::vector<Need> needs(graph.size());
    std::vector<bool> found(graph.size());
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node& node = graph[id];
        if (node.host) continue;
        // A product of tiles makes its table in one way only.
        if (const auto array = ordered_by(node); array && !products.underlies(*array)) {
            needs[*array].is_picked = true;
            needs[*array].minds_sums |= rescaling.group_of(id) == nullptr;
        }
        Need own = cuts.is_cut(id) ? Need{} : needs[id];
        own.ties |= own.is_picked && users[id] > 1;
        found[id] = own.ties && is_float(node.dtype) && is_operation(node, Op::multiply);
        own.is_picked &= passes_elements_on(node);
        own.ties &= passes_elements_on(node) || node.kind == NodeKind::elementwise ||
                    (own.minds_sums && is_short_sum(node, shapes));
        for (const NodeId operand : node.operands) {
            ++users[operand];
            if (!own.is_picked && !own.ties) continue;
            needs[operand].is_picked |= own.is_picked;
            needs[operand].ties |= own.ties;
            needs[operand].minds_sums |= own.minds_sums;
        }
    }
    return found;
}

}  // namespace gk::plan
