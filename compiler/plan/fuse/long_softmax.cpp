#include "compiler/plan/fuse/long_softmax.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/plan/schedule/cuda/on_chip.hpp"

namespace gk::plan {
namespace {

using namespace ir;

bool is_operation(const Node& node, Op op) {
    return node.kind == NodeKind::elementwise && node.op == op;
}

bool is_reduction(const Node& node, Combiner combiner) {
    return node.kind == NodeKind::reduce && FoldParts(node).combiner == combiner;
}

/// The maximum of `x` over `axes`, if `id` is that with its axes kept.
std::optional<NodeId> kept_maximum(const Graph& graph, NodeId id, NodeId x,
                                   std::span<const std::int64_t> axes) {
    std::vector<std::int64_t> sources(graph[id].rank);
    std::iota(sources.begin(), sources.end(), 0);
    if (is_marker(graph[id].kind)) id = source_of(graph[id]);
    for (; graph[id].kind == NodeKind::rearrange; id = source_of(graph[id])) {
        for (std::int64_t& source : sources)
            source = source < 0 ? -1 : RearrangeParts(graph[id]).axes[source];
    }
    const Node& node = graph[id];
    if (!is_reduction(node, Combiner::maximum) || node.operands[0] != x ||
        !std::ranges::equal(FoldParts(node).axes, axes))
        return std::nullopt;
    std::vector<std::int64_t> kept(node.rank);
    std::iota(kept.begin(), kept.end(), 0);
    for (const std::int64_t axis : axes) kept.insert(kept.begin() + axis, -1);
    return node.rank == 0 || sources == kept ? std::optional(id) : std::nullopt;
}

/// Where a row's sum is divided into a number, storing the quotient spares a division an element.
NodeId reciprocal_or_itself(const Graph& graph, NodeId sum) {
    for (NodeId id = sum + 1, last = sum; id < graph.size(); ++id) {
        const Node& node = graph[id];
        if (node.operands.empty() || node.operands.back() != last) continue;
        if (is_operation(node, Op::divide) && graph[node.operands[0]].host) return id;
        if (node.kind == NodeKind::rearrange) last = id;
    }
    return sum;
}

}  // namespace

std::map<NodeId, NodeId> cut_long_softmaxes(const Graph& graph, const Shapes& shapes,
                                            const DeviceLimits& limits, Cuts& cuts) {
    std::map<NodeId, NodeId> sums;
    for (NodeId id = 0; id < graph.size() && limits.kind == DeviceLimits::Kind::cuda; ++id) {
        if (!is_reduction(graph[id], Combiner::sum)) continue;
        const Node& power = graph[graph[id].operands[0]];
        if (!is_operation(power, Op::exp) || !is_operation(graph[power.operands[0]], Op::subtract))
            continue;
        const std::vector<NodeId>& shifted = graph[power.operands[0]].operands;
        const std::span<const std::int64_t> axes = FoldParts(graph[id]).axes;
        const std::optional<NodeId> maximum = kept_maximum(graph, shifted[1], shifted[0], axes);
        const Shape& shape = shapes[shifted[0]];
        if (!maximum || axes.empty() || shape.size() != shapes[graph[id].operands[0]].size() ||
            shapes.is_empty(id))
            continue;
        const Size elements = shapes.elements(shifted[0]);
        const bool is_along =
            prefers(product(*elements.tracer, std::span(shape).subspan(axes.back() + 1)) <= 4);

        if (cuts.is_expanding(shifted[0])) continue;
        if (prefers(elements <= shapes.elements(id) * cuda::longest_row_on_chip(limits, is_along)))
            continue;
        for (const NodeId stored : {*maximum, reciprocal_or_itself(graph, id)})
            cuts.cut(stored, "its rows are too long to stay on the chip");
        sums[id] = shifted[0];
    }
    return sums;
}

}  // namespace gk::plan
