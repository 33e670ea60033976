#include "compiler/plan/fuse/strides.hpp"

#include <set>

#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan {

using namespace ir;

bool is_strided(const Graph& graph, const Shapes& shapes, NodeId id, int axis) {
    const Node& node = graph[id];
    if (node.host) return false;
    if (node.kind == NodeKind::input) {
        const Size stride =
            shapes[id][axis].tracer->fact(Expr::Kind::stride, DType::i64, input_index(node), axis);
        return prefers(abs(stride) > Weighing::adjacent_step);
    }
    if (node.kind == NodeKind::rearrange) {
        const RearrangeParts parts(node);
        return parts.axes[axis] >= 0 &&
               is_strided(graph, shapes, parts.source, static_cast<int>(parts.axes[axis]));
    }
    const bool may_keep_axis = is_marker(node.kind) || is_operation(node, Op::cast) ||
                               node.kind == NodeKind::slice || node.kind == NodeKind::broadcast ||
                               (node.kind == NodeKind::reshape && axis == node.rank - 1);
    if (!may_keep_axis) return false;
    const NodeId source = node.operands[0];
    const int own = axis + graph[source].rank - node.rank;
    return own >= 0 &&
           (node.kind == NodeKind::slice || prefers(shapes[source][own] == shapes[id][axis])) &&
           is_strided(graph, shapes, source, own);
}

bool reads_strided_rows(const Graph& graph, const Shapes& shapes, NodeId id) {
    const int rank = graph[id].rank;
    std::set<NodeId> seen;
    for (Nodes pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        const Node& node = graph[next];
        pending.pop_back();
        if (node.rank != rank || !seen.insert(next).second) continue;
        if (node.kind == NodeKind::elementwise) {
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        } else if (!shapes[next].back().is(1) && is_strided(graph, shapes, next, rank - 1)) {
            return true;
        }
    }
    return false;
}

}  // namespace gk::plan
