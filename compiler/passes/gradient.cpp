// The program is copied in order. At a `gradient`, the copy so far is swept backwards. It holds the
// earlier gradients as ordinary work, so a second derivative needs nothing new.
#include "compiler/passes/gradient.hpp"

#include <algorithm>
#include <map>

#include "compiler/passes/gradient/refusals.hpp"
#include "compiler/passes/gradient/region_copier.hpp"
#include "compiler/passes/gradient/sweep.hpp"

namespace gk::passes {

using namespace ir;

Program expand_gradients(Program program) {
    const auto first = std::ranges::find(program.graph, NodeKind::gradient, &Node::kind);
    if (first == program.graph.end()) return program;
    refuse_deep_nesting(program, first->site);

    GraphBuilder g;
    g.program.slots = program.slots;
    g.program.arguments = program.arguments;
    g.program.results = program.results;
    g.program.sites = std::move(program.sites);

    std::map<std::pair<BlockId, Nodes>, Nodes> swept;  // by the block and the operands
    std::vector<CarriedUse> carried_uses;
    const auto expand = [&](BlockId block, const Node& node) -> std::optional<NodeId> {
        if (node.kind != NodeKind::gradient) return std::nullopt;
        const GradientParts parts(node);
        Nodes& gradients = swept[{block, node.operands}];
        if (gradients.empty()) {
            refuse_uses_before_a_join(g.program, parts, node.site);
            note_carried_uses(g, parts, carried_uses);
            gradients = sweep(g, parts.y, parts.marks);
        }
        return gradients[parts.index];
    };
    RegionCopier(g, program, expand).copy_all();
    refuse_earlier_passes(g.program, carried_uses);
    return std::move(g.program);
}

}  // namespace gk::passes
