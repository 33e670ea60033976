#include "compiler/check/mapping/body.hpp"

#include <algorithm>

namespace gk::check {

using namespace ir;

NodeId stand_in(GraphBuilder& g, NodeId source, NodeId element, const Nodes& sizes) {
    return g.gather(source, Nodes(g.rank(source), g.broadcast(element, sizes)));
}

std::optional<NodeId> mapped_argument(const GraphBuilder& g, NodeId id) {
    // A script's own indices are `position`s.
    if (g[id].kind != NodeKind::gather || g[g[id].operands.back()].kind != NodeKind::variable)
        return std::nullopt;
    return GatherParts(g[id]).source;
}

NodeId packed(GraphBuilder& g, NodeId array) {
    return g.rank(array) == 0 ? array : g.reshape(array, {});
}

NodeId unpacked(GraphBuilder& g, NodeId scalar, const Nodes& sizes) {
    return sizes.empty() ? scalar : g.reshape(scalar, sizes);
}

Body::Body(GraphBuilder& g, const GraphBuilder::Checkpoint& start, const Nodes& results)
    : first_(start.nodes),
      nodes_(g.program.graph.begin() + first_, g.program.graph.end()),
      needed_(nodes_.size()),
      in_loop_(nodes_.size()) {
    Nodes roots = results;
    for (NodeId id = begin(); id < end(); ++id) {
        const Node& node = (*this)[id];
        if (has_effect(node.kind)) roots.push_back(id);
        if (node.kind != NodeKind::loop) continue;
        const LoopParts loop(node);
        for (std::size_t i = 0; i < loop.variables.size(); ++i)
            carried_[loop.variables[i]] = {loop.initial[i], loop.next[i]};
    }
    const bool asks_about_loops = std::ranges::any_of(nodes_, [](const Node& node) {
        return node.kind == NodeKind::reduce || node.kind == NodeKind::scan ||
               node.kind == NodeKind::sort || node.kind == NodeKind::fourier ||
               node.kind == NodeKind::assertion;
    });
    if (asks_about_loops && !carried_.empty()) {
        const std::vector<Nodes> variables = free_variables(g.program.graph);
        for (NodeId id = begin(); id < end(); ++id)
            in_loop_[id - first_] = !variables[id].empty() && variables[id].back() > first_;
    }
    find_needed(std::move(roots));
    g.roll_back(start);
}

bool Body::is_stand_in(NodeId id) const {
    if (!has(id) || (*this)[id].kind != NodeKind::gather) return false;
    const NodeId position = (*this)[id].operands.back();
    return position == first_ || (has(position) && (*this)[position].kind == NodeKind::broadcast &&
                                  source_of((*this)[position]) == first_);
}

std::optional<NodeId> Body::packed_in(NodeId id) const {
    if (!has(id) || (*this)[id].kind != NodeKind::reshape || (*this)[id].rank > 0)
        return std::nullopt;
    return source_of((*this)[id]);
}

const Body::Carried* Body::carried_by(NodeId variable) const {
    const auto found = carried_.find(variable);
    return found == carried_.end() ? nullptr : &found->second;
}

void Body::find_needed(Nodes pending) {
    while (!pending.empty()) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (!has(id) || is_needed(id)) continue;
        needed_[id - first_] = true;
        const Node& node = (*this)[id];
        if (const Carried* carried = carried_by(id)) {
            pending.insert(pending.end(), {carried->initial, carried->next});
        } else if (node.kind == NodeKind::result &&
                   (*this)[ResultParts(node).whole].kind == NodeKind::loop) {
            const LoopParts loop((*this)[ResultParts(node).whole]);
            pending.insert(pending.end(),
                           {loop.variables[ResultParts(node).index], loop.condition});
        } else if (node.kind != NodeKind::dim && node.kind != NodeKind::result &&
                   !is_stand_in(id)) {
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        }
    }
}

}  // namespace gk::check
