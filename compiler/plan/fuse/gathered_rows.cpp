#include "compiler/plan/fuse/gathered_rows.hpp"

#include <algorithm>

#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/fuse/cost.hpp"
#include "compiler/plan/fuse/strides.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// The table has at most so many elements for each that is taken. Measured: an element of `bf16`
/// takes 24 times as long to gather from a transposed table as to copy.
constexpr int most_table_multiple = 16;
/// Derived: along a shorter row, a warp's loads share their sectors either way.
constexpr int least_row = 32;

}  // namespace

bool gathers_strided_rows(const Graph& graph, const Shapes& shapes, NodeId id) {
    if (graph[id].kind != NodeKind::gather) return false;
    const auto [table, positions] = GatherParts(graph[id]);
    if (positions.size() < 2) return false;
    const Node& last = graph[positions.back()];
    const Node& counter = last.kind == NodeKind::rearrange ? graph[source_of(last)] : last;
    return counter.kind == NodeKind::iota &&
           is_strided(graph, shapes, table, graph[table].rank - 1) &&
           prefers(shapes[table].back() >= least_row) &&
           prefers(shapes.elements(id) >= launch_elements) &&
           prefers(shapes.elements(table) <= shapes.elements(id) * most_table_multiple);
}

DType narrowest_type(const Segment& segment, NodeId table) {
    const Graph& graph = segment.graph;
    const auto reads_otherwise = [&](const Node& node) {
        return !node.host && node.kind != NodeKind::gather &&
               std::ranges::count(node.operands, table) > 0;
    };
    if (std::ranges::any_of(graph, reads_otherwise) ||
        std::ranges::count(segment.outputs, table, &Assignment::value) > 0)
        return graph[table].dtype;
    NodeId source = table;
    while (is_view(graph[source].kind)) source = source_of(graph[source]);
    const Node& node = graph[source];
    const bool widens = is_operation(node, Op::cast) && node.dtype == DType::f32 &&
                        is_half(graph[node.operands[0]].dtype);
    return widens ? graph[node.operands[0]].dtype : node.dtype;
}

}  // namespace gk::plan
