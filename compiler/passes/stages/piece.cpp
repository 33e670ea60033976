#include "compiler/passes/stages/piece.hpp"

#include <map>

namespace gk::passes::stages {

using namespace ir;

namespace {

/// The chunks of a sum are scattered into zeros, and their total is added to the base.
bool adds_to_base(const Node& node) {
    return node.kind == NodeKind::scatter && ScatterParts(node).combiner == Combiner::sum;
}

}  // namespace

Piece::Piece(const Source& source, NodeSpan targets)
    : source_(source), copies_(source.graph.size()) {
    g.program.sites = source.sites;
    const Graph& graph = source.graph;
    std::vector<bool> is_needed(graph.size());
    for (const NodeId id : targets) is_needed[id] = !graph[id].host;
    std::map<NodeId, StageInput> taken;
    for (NodeId id = graph.size(); id-- > 0;) {
        const Node& node = graph[id];
        if (!is_needed[id] || (node.host && !source.cuts.varies(id))) {
            is_needed[id] = false;
        } else if (std::optional<StageInput> input = source.input_for(id)) {
            taken.emplace(id, std::move(*input));
            if (adds_to_base(node)) is_needed[source_of(node)] = !graph[source_of(node)].host;
        } else {
            for (std::size_t i = 0; i < node.operands.size(); ++i) {
                const NodeId operand = node.operands[i];
                if (!graph[operand].host || is_size(id, i)) is_needed[operand] = true;
            }
        }
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (!is_needed[id]) continue;
        g.site = graph[id].site;
        g.math = graph[id].math;
        copies_[id] = taken.contains(id) ? take(id, taken[id]) : copy(id);
    }
    g.math = MathMode::standard;
}

NodeId Piece::operator[](NodeId original) {
    return source_.graph[original].host ? whole_number(original) : copies_[original];
}

NodeId Piece::add_argument(Slot form) {
    return g.input(g.program.arguments.emplace_back(g.new_slot(form)));
}

Program Piece::giving(NodeSpan results) const {
    GraphBuilder ended = g;
    for (const NodeId result : results)
        ended.assign(ended.program.results.emplace_back(
                         ended.new_slot({ended.dtype(result), ended.rank(result)})),
                     result);
    return std::move(ended.program);
}

/// A value that came from a size or an argument stays out of the generated code.
NodeId Piece::whole_number(NodeId host) {
    const NodeId number = g.constant(source_.cuts.number(host));
    return source_.graph[host].kind == NodeKind::constant ? number : g.opaque(number);
}

NodeId Piece::size(NodeId host) {
    return source_.cuts.varies(host) ? copies_[host] : whole_number(host);
}

bool Piece::is_size(NodeId user, std::size_t operand) const {
    const Node& node = source_.graph[user];
    const NodeId id = node.operands[operand];
    if (node.host || source_.is_index[user] || node.kind == NodeKind::iota) return true;
    // A node in both roles is the whole's in both, which at worst has the stage refused.
    if (node.kind == NodeKind::pad) return id != PadParts(node).filler;
    if (node.kind == NodeKind::update) return id != UpdateParts(node).value;
    return operand > 0 && (node.kind == NodeKind::broadcast || node.kind == NodeKind::reshape ||
                           node.kind == NodeKind::slice || node.kind == NodeKind::windows);
}

NodeId Piece::copy(NodeId id) {
    Node node = source_.graph[id];
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
        NodeId& operand = node.operands[i];
        operand = source_.graph[operand].host && is_size(id, i) ? size(operand) : (*this)[operand];
    }
    return node.kind == NodeKind::opaque ? g.opaque(source_of(node)) : g.copy(std::move(node));
}

NodeId Piece::take(NodeId id, StageInput input) {
    const Node& node = source_.graph[id];
    const NodeId given = g.cast(add_argument({input.dtype, node.rank}), node.dtype);
    inputs.push_back(std::move(input));
    return adds_to_base(node) ? g.apply(Op::add, {(*this)[source_of(node)], given}) : given;
}

}  // namespace gk::passes::stages
