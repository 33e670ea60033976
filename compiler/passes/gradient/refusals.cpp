#include "compiler/passes/gradient/refusals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/passes/gradient/activity.hpp"

namespace gk::passes {
namespace {

using namespace ir;
using Writes = std::vector<std::vector<Write>>;

/// The same bound as on a chain of views, which is also there for the sake of the stack.
constexpr int max_region_depth = 2000;

NodeId without_casts(const Graph& graph, NodeId id) {
    while (is_operation(graph[id], Op::cast)) id = graph[id].operands[0];
    return id;
}

/// If the mark is of a name where branches meet: that name's marks on each way there.
void add_joined_marks(const Program& program, const Writes& all_writes, NodeId mark,
                      std::set<NodeId>& found) {
    const NodeId joined = without_casts(program.graph, source_of(program.graph[mark]));
    if (program.graph[joined].kind != NodeKind::input) return;
    const std::vector<Write>& writes = all_writes[input_index(program.graph[joined])];
    const bool is_loop_head = writes.size() < 2 || writes.back().block >= program.block_of[joined];
    if (is_loop_head) return;
    for (const Write& write : writes) {
        const NodeId value = without_casts(program.graph, write.value);
        if (program.graph[value].kind == NodeKind::mark && found.insert(value).second)
            add_joined_marks(program, all_writes, value, found);
    }
}

/// The nodes from `lowest` on that y is computed from, other than through the marks.
std::set<NodeId> sources_of(const Program& program, const GradientParts& gradient, NodeId lowest) {
    const Writes writes = writes_of(program);
    std::set<NodeId> seen;
    for (Nodes pending{gradient.y}; !pending.empty();) {
        const NodeId id = pending.back();
        const Node& node = program.graph[id];
        pending.pop_back();
        if (id < lowest || node.kind == NodeKind::dim || node.kind == NodeKind::stop_gradient ||
            std::ranges::count(gradient.marks, id) > 0 || !seen.insert(id).second)
            continue;
        pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        if (node.kind != NodeKind::input || !is_float(node.dtype)) continue;
        for (const Write& write : writes[input_index(node)]) pending.push_back(write.value);
    }
    return seen;
}

}  // namespace

void refuse_deep_nesting(const Program& program, SiteId site) {
    std::vector<int> depth(program.regions.size());
    for (const RegionId id : program.nest_of(0)) {
        if (const std::optional<RegionId> parent = program.regions[id].parent)
            depth[id] = depth[*parent] + 1;
    }
    if (std::ranges::max(depth) <= max_region_depth) return;
    fail_at(program.sites, site, dsl::ErrorKind::limit,
            fmt::format("'grad' needs branches that nest at most {} deep", max_region_depth));
}

void refuse_uses_before_a_join(const Program& program, const GradientParts& gradient, SiteId site) {
    const Writes writes = writes_of(program);
    std::set<NodeId> earlier;
    for (const NodeId mark : gradient.marks) add_joined_marks(program, writes, mark, earlier);
    if (earlier.empty()) return;
    const std::set<NodeId> sources = sources_of(program, gradient, *earlier.begin());
    if (std::ranges::none_of(earlier, [&](NodeId mark) { return sources.contains(mark); })) return;
    fail_at(program.sites, site, dsl::ErrorKind::context,
            "'grad' is by a name that a branch rebinds, and the value uses that name from before "
            "the branches meet",
            "give the branch's result a new name, or put stop_grad round the earlier use");
}

void note_carried_uses(const GraphBuilder& g, const GradientParts& gradient,
                       std::vector<CarriedUse>& uses) {
    const Program& program = g.program;
    const auto region_of = [&](NodeId id) { return program.blocks[program.block_of[id]].region; };
    for (const NodeId id : sources_of(program, gradient, std::ranges::min(gradient.marks))) {
        const RegionId body = region_of(id);
        const Region::Loop* loop = program.loop_of(body);
        if (loop == nullptr || g[id].kind != NodeKind::input || !is_float(g.dtype(id)) ||
            std::ranges::count(loop->carried, input_index(g[id])) == 0 ||
            !program.is_within(program.blocks[g.block].region, body))
            continue;
        for (const NodeId mark : gradient.marks) {
            if (!program.is_within(region_of(mark), body)) uses.push_back({mark, id, g.site});
        }
    }
}

void refuse_earlier_passes(const Program& program, const std::vector<CarriedUse>& uses) {
    for (const CarriedUse& use : uses) {
        if (active_nodes(program, {&use.mark, 1})[use.carried])
            refuse_earlier_passes(program, use.site);
    }
}

void refuse_earlier_passes(const Program& program, SiteId site) {
    fail_at(program.sites, site, dsl::ErrorKind::context,
            "'grad' cannot pass through the earlier passes of a loop that it stands in",
            "take it after the loop, or put stop_grad round what the loop carries");
}

}  // namespace gk::passes
