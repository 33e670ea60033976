#include "compiler/plan/expand/expansion.hpp"

#include <map>
#include <utility>

namespace gk::plan {
namespace {

using namespace ir;

/// Drops what no result needs and has no effect.
void prune(Segment& segment) {
    const Graph& all = segment.graph;
    std::vector<bool> is_needed(all.size());
    for (const Assignment& output : segment.outputs) is_needed[output.value] = true;
    for (NodeId id = all.size(); id-- > 0;) {
        if (has_effect(all[id].kind)) is_needed[id] = true;
        if (!is_needed[id]) continue;
        for (const NodeId operand : all[id].operands) is_needed[operand] = true;
    }
    const Nodes places = keep_only(segment.graph, is_needed);
    for (Assignment& output : segment.outputs) output.value = places[output.value];
}

}  // namespace

std::optional<Segment> expanded(const Segment& segment, const Sites& sites, const Shapes& shapes,
                                const DeviceLimits& limits) {
    const Graph& graph = segment.graph;
    std::map<NodeId, Expansion> expansions;
    for (NodeId id = 0; id < graph.size(); ++id) {
        for (const auto rule :
             {expand_total, expand_adjoint_scaling, expand_adjoint_sum, expand_scatter,
              expand_windows, expand_row_read, expand_row_gather, expand_one_hot_sum}) {
            if (Expansion found = rule({graph, shapes, limits}, id))
                expansions[id] = std::move(found);
        }
    }
    if (expansions.empty()) return std::nullopt;

    GraphBuilder g;
    g.program.sites = sites;
    Nodes copies;
    for (NodeId id = 0; id < graph.size(); ++id) {
        Node node = graph[id];
        g.site = node.site;
        g.math = MathMode::standard;
        if (const auto found = expansions.find(id); found != expansions.end()) {
            copies.push_back(found->second(g, copies));
            continue;
        }
        for (NodeId& operand : node.operands) operand = copies[operand];
        copies.push_back(g.add(std::move(node)));
    }
    Segment result{std::move(g.program.graph), segment.inputs, segment.outputs, segment.exit};
    for (Assignment& output : result.outputs) output.value = copies[output.value];
    prune(result);
    return result;
}

}  // namespace gk::plan
