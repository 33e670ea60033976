// A fn's loop works on scalars, of which few come from outside. For each of those, a longer loop
// carries the derivatives by it beside the variables.
#include <set>

#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class Tangents {
public:
    Tangents(Adjoints& all, const std::vector<Nodes>& variables, NodeId seed)
        : all_(all), g_(all.g), variables_(variables) {
        known_[seed] = g_.number(1, all.type_of(seed));
    }

    /// The derivative of a node in a loop, or of a loop's result. Nothing where it is 0.
    std::optional<NodeId> of_inner(NodeId id) {
        const Node node = g_[id];
        if (node.kind == NodeKind::result && g_[ResultParts(node).whole].kind == NodeKind::loop) {
            const ResultParts result(node);
            const Extended& loop = extended(result.whole);
            return g_.result(loop.node, loop.places.at(result.index), node.dtype);
        }
        if (node.kind == NodeKind::stretch) return of(source_of(node));
        if (node.kind != NodeKind::elementwise) return std::nullopt;
        std::optional<NodeId> total;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            const std::optional<NodeId> tangent = of(node.operands[i]);
            const std::optional<Adjoint> term =
                tangent ? times_partial(all_, id, i, {*tangent, true}) : std::nullopt;
            if (term)
                total = total ? g_.apply(Op::add, {*total, term->node})
                              : g_.cast(term->node, all_.type_of(id));
        }
        return total;
    }

private:
    struct Extended {
        NodeId node;
        std::map<std::size_t, std::size_t> places;  ///< of each active variable's derivative
    };

    std::optional<NodeId> of(NodeId id) {
        if (const auto found = known_.find(id); found != known_.end()) return found->second;
        if (!all_.is_active(id) || variables_[id].empty()) return std::nullopt;
        return known_[id] = of_inner(id);
    }

    const Extended& extended(NodeId id) {
        if (const auto found = loops_.find(id); found != loops_.end()) return found->second;
        const LoopParts loop(g_[id]);
        Nodes initial(loop.initial.begin(), loop.initial.end());
        Nodes variables(loop.variables.begin(), loop.variables.end());
        Nodes next(loop.next.begin(), loop.next.end());
        Extended result{};
        for (std::size_t i = 0; i < loop.variables.size(); ++i) {
            if (!all_.is_active(loop.variables[i])) continue;
            result.places[i] = variables.size();
            initial.push_back(of(loop.initial[i]).value_or(all_.zero(loop.initial[i])));
            // Loops that an earlier gradient extended share their variables.
            std::optional<NodeId>& tangent = known_[loop.variables[i]];
            if (!tangent) tangent = g_.variable(g_.dtype(loop.variables[i]));
            variables.push_back(*tangent);
        }
        for (const auto& place : result.places)
            next.push_back(of(loop.next[place.first]).value_or(all_.zero(loop.next[place.first])));
        result.node = g_.loop(initial, variables, next, loop.condition, is_stoppable(g_[id]));
        return loops_[id] = std::move(result);
    }

    Adjoints& all_;
    GraphBuilder& g_;
    const std::vector<Nodes>& variables_;
    std::map<NodeId, std::optional<NodeId>> known_;
    std::map<NodeId, Extended> loops_;
};

/// The active nodes that the loop takes from outside all loops.
std::set<NodeId> inputs_of(const Adjoints& all, const std::vector<Nodes>& variables, NodeId loop) {
    std::set<NodeId> inputs;
    std::set<NodeId> seen;
    for (Nodes pending = all.g[loop].operands; !pending.empty();) {
        const NodeId id = pending.back();
        const Node& node = all.g[id];
        pending.pop_back();
        if ((!all.is_active(id) && (node.kind != NodeKind::loop || variables[id].empty())) ||
            !seen.insert(id).second)
            continue;
        if (variables[id].empty()) {
            inputs.insert(id);
        } else if (node.kind == NodeKind::gather) {
            all.refuse("a fn's whole-array parameter that it indexes in a loop",
                       "index the array in a kernel, and pass the elements");
        } else {
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        }
    }
    return inputs;
}

}  // namespace

void pass_loop(Adjoints& all, NodeId result, Adjoint own) {
    const std::vector<Nodes> variables = free_variables(all.g.program.graph);
    for (const NodeId input : inputs_of(all, variables, ResultParts(all.g[result]).whole))
        all.give_summed(input, all.scaled(own, *Tangents(all, variables, input).of_inner(result)));
}

}  // namespace gk::passes
