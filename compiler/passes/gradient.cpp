#include "compiler/passes/gradient.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "compiler/passes/gradient/activity.hpp"
#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

constexpr const char* host_loop = "a kernel's loop that is not unrolled";
constexpr const char* loop_hint =
    "only a 'for' over a constant range of at most 32 is unrolled; a fn's loops have no limit";

/// The blocks that control can reach from `start` without going on from `barrier`.
std::set<BlockId> reachable(const Program& program, BlockId start, std::optional<BlockId> barrier) {
    std::set<BlockId> seen;
    for (std::vector<BlockId> pending{start}; !pending.empty();) {
        const BlockId block = pending.back();
        pending.pop_back();
        if (!seen.insert(block).second || block == barrier) continue;
        const Exit& exit = program.blocks[block].exit;
        if (exit.next) pending.push_back(*exit.next);
        if (exit.condition) pending.push_back(exit.otherwise);
    }
    return seen;
}

bool dominates(const Program& program, BlockId block, BlockId other) {
    return block == other || !reachable(program, 0, block).contains(other);
}

NodeId without_casts(const Graph& graph, NodeId id) {
    while (graph[id].kind == NodeKind::elementwise && graph[id].op == Op::cast)
        id = graph[id].operands[0];
    return id;
}

/// If the mark is of a name where branches meet: that name's marks on each way there.
void add_joined_marks(const Program& program, NodeId mark, std::set<NodeId>& found) {
    const NodeId joined = without_casts(program.graph, source_of(program.graph[mark]));
    if (program.graph[joined].kind != NodeKind::input) return;
    const std::vector<Write> writes = writes_to(program, program.graph[joined]);
    const bool is_loop_head = writes.size() < 2 || writes.back().block >= program.block_of[joined];
    if (is_loop_head) return;
    for (const Write& write : writes) {
        const NodeId value = without_casts(program.graph, write.value);
        if (program.graph[value].kind == NodeKind::mark && found.insert(value).second)
            add_joined_marks(program, value, found);
    }
}

class Sweep {
public:
    Sweep(GraphBuilder& builder, const Nodes& marks)
        : g_(builder),
          marks_(marks),
          first_(std::ranges::min(marks)),
          start_(builder.block),
          all_(builder, active_nodes(builder.program, marks)) {}

    Nodes run(NodeId y) {
        const SiteId site = g_.site;
        const MathMode math = g_.math;
        refuse_uses_before_a_join(y);
        guard_open_loops(y);
        all_.give(y, {g_.number(1, all_.type_of(y))});
        std::map<NodeId, NodeId> found;
        while (!all_.pending.empty()) {
            const auto [id, own] = *all_.pending.rbegin();
            all_.pending.erase(id);
            if (std::ranges::count(marks_, id) > 0) found[id] = shaped(id, own).node;
            if (id == first_) break;
            g_.site = g_[id].site;
            g_.math = g_[id].math;
            if_it_ran(g_.program.block_of[id],
                      [&, id = id, own = own] { pass(id, shaped(id, own)); });
        }
        g_.site = site;
        g_.math = math;
        Nodes gradients;
        for (const NodeId mark : marks_)
            gradients.push_back(found.contains(mark) ? found[mark] : all_.zeros(mark));
        return gradients;
    }

private:
    /// An adjoint that has come through a branch may be a single zero.
    Adjoint shaped(NodeId id, Adjoint own) {
        if (g_.block != start_) own.node = g_.broadcast(own.node, g_.shape(id));
        return own;
    }

    /// The nodes from `lowest` on that y is computed from, other than through the marks.
    [[nodiscard]] std::set<NodeId> sources_of(NodeId y, NodeId lowest) const {
        std::set<NodeId> seen;
        for (Nodes pending{y}; !pending.empty();) {
            const NodeId id = pending.back();
            const Node& node = g_[id];
            pending.pop_back();
            if (id < lowest || node.kind == NodeKind::dim || node.kind == NodeKind::stop_gradient ||
                std::ranges::count(marks_, id) > 0 || !seen.insert(id).second)
                continue;
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
            if (node.kind != NodeKind::input || !is_float(node.dtype)) continue;
            for (const Write& write : writes_to(g_.program, node)) pending.push_back(write.value);
        }
        return seen;
    }

    /// A loop that is still being checked has not yet said what it carries round.
    void guard_open_loops(NodeId y) {
        for (const NodeId id : sources_of(y, first_)) {
            if (g_[id].kind != NodeKind::input || !is_float(g_.dtype(id))) continue;
            const auto writes = std::ssize(writes_to(g_.program, g_[id]));
            for (const NodeId mark : marks_) {
                if (g_.program.block_of[mark] < g_.program.block_of[id])
                    g_.add({.kind = NodeKind::gradient,
                            .operands = {mark, id},
                            .attributes = {writes}});
            }
        }
    }

    /// Such a use would count on one path and not on another.
    void refuse_uses_before_a_join(NodeId y) {
        std::set<NodeId> earlier;
        for (const NodeId mark : marks_) add_joined_marks(g_.program, mark, earlier);
        if (earlier.empty()) return;
        const std::set<NodeId> sources = sources_of(y, *earlier.begin());
        if (std::ranges::any_of(earlier, [&](NodeId mark) { return sources.contains(mark); }))
            fail_at(g_.program.sites, g_.site, dsl::ErrorKind::context,
                    "'grad' is by a name that a branch rebinds, and the value uses that name from "
                    "before the branches meet",
                    "give the branch's result a new name, or put stop_grad round the earlier use");
    }

    /// Does the work where control came through that block, and joins the adjoints that it changed.
    void if_it_ran(BlockId block, const std::function<void()>& work) {
        if (dominates(g_.program, block, start_)) {
            work();
            return;
        }
        const auto [flag, is_new] = flags_.emplace(block, 0);
        if (is_new) {
            flag->second = g_.new_slot({DType::boolean, 0, true});
            // It is cleared on every way there, so also in each pass of a loop around the gradient.
            for (const BlockId where : reachable(g_.program, 0, start_)) {
                if (where != block &&
                    !(dominates(g_.program, where, block) && dominates(g_.program, where, start_)))
                    continue;
                const BlockId current = std::exchange(g_.block, where);
                g_.assign(flag->second, g_.boolean(where == block));
                g_.block = current;
            }
        }
        const SlotId condition = g_.new_slot({DType::boolean, 0, true});
        const BlockId test = g_.new_block();
        const BlockId taken = g_.new_block();
        const BlockId skipped = g_.new_block();
        g_.program.blocks[std::exchange(g_.block, test)].exit.next = test;
        g_.assign(condition, g_.input(flag->second));
        g_.program.blocks[test].exit = {taken, condition, skipped};

        const std::map<NodeId, Adjoint> before = all_.pending;
        g_.block = taken;
        work();
        const BlockId joined = g_.new_block();
        for (const BlockId side : {g_.block, skipped}) g_.program.blocks[side].exit.next = joined;
        const BlockId done = g_.block;
        for (auto& [id, adjoint] : all_.pending) {
            const auto old = before.find(id);
            if (old != before.end() && old->second.node == adjoint.node) continue;
            const SlotId slot = g_.new_slot({all_.type_of(id), g_.rank(id)});
            g_.program.blocks[done].assignments.push_back({slot, adjoint.node});
            g_.block = skipped;
            g_.assign(slot, old != before.end() ? old->second.node
                                                : g_.expand(all_.zero(id), g_.rank(id)));
            g_.block = joined;
            adjoint = {g_.input(slot), true};
        }
        g_.block = joined;
    }

    void pass_input(NodeId id, Adjoint own) {
        const BlockId block = g_.program.block_of[id];
        for (const Write& write : writes_to(g_.program, g_[id])) {
            if (reachable(g_.program, block, start_).contains(write.block))
                all_.refuse(host_loop, loop_hint);
            if (all_.is_active(write.value))
                if_it_ran(write.block, [&] { all_.give(write.value, own); });
        }
    }

    void pass_elementwise(NodeId id, Adjoint own) {
        const Nodes operands = g_[id].operands;
        if (g_[id].op == Op::bitcast) times_partial(all_, id, 0, own);
        for (std::size_t i = 0; i < operands.size(); ++i) {
            // It was not broadcast along the axes that no other operand has.
            int others = 0;
            for (const NodeId other : operands)
                others = std::max(others, other == operands[i] ? 0 : g_.rank(other));
            if (const auto share =
                    all_.is_active(operands[i]) ? times_partial(all_, id, i, own) : std::nullopt)
                all_.give_summed(operands[i], *share, ~0U << others);
        }
    }

    void pass_result(NodeId id, Adjoint own) {
        const NodeKind whole = g_[ResultParts(g_[id]).whole].kind;
        if (whole != NodeKind::loop) {
            all_.refuse(whole == NodeKind::scan ? "'scan' with a fn of your own"
                                                : "'reduce' with a fn of your own",
                        "use the built-in reductions and scans, or recurrence(a, b)");
        }
        pass_loop(all_, id, own);
    }

    void pass(NodeId id, Adjoint own) {
        switch (g_[id].kind) {
            case NodeKind::input: pass_input(id, own); break;
            case NodeKind::elementwise: pass_elementwise(id, own); break;
            case NodeKind::reduce:
            case NodeKind::scan: pass_fold(all_, id, own); break;
            case NodeKind::scatter: pass_scatter(all_, id, own); break;
            case NodeKind::result: pass_result(id, own); break;
            case NodeKind::stretch:
            case NodeKind::rearrange:
            case NodeKind::broadcast:
            case NodeKind::reshape:
            case NodeKind::slice:
            case NodeKind::windows:
            case NodeKind::mark:
            case NodeKind::stop_gradient:
            case NodeKind::concat:
            case NodeKind::pad:
            case NodeKind::gather:
            case NodeKind::update: pass_view(all_, id, own); break;
            case NodeKind::constant:
            case NodeKind::table:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::iota:
            case NodeKind::position:
            case NodeKind::variable:
            case NodeKind::loop:
            case NodeKind::require:
            case NodeKind::assertion:
            case NodeKind::gradient: unexpected(g_[id]);
        }
    }

    GraphBuilder& g_;
    const Nodes& marks_;
    NodeId first_;
    BlockId start_;
    Adjoints all_;
    std::map<BlockId, SlotId> flags_;  ///< whether control came through the block
};

}  // namespace

Nodes gradient(GraphBuilder& builder, NodeId y, const Nodes& marks) {
    return Sweep(builder, marks).run(y);
}

void check_gradients_in_loops(const Program& program) {
    for (const Node& node : program.graph) {
        if (node.kind != NodeKind::gradient) continue;
        const NodeId mark = node.operands[0];
        const NodeId input = node.operands[1];
        // An input whose slot has been given more values since is at a loop's head.
        if (std::ssize(writes_to(program, program.graph[input])) > node.attributes[0] &&
            active_nodes(program, {mark})[input])
            fail_at(program.sites, node.site, dsl::ErrorKind::context,
                    std::string("'grad' cannot pass through ") + host_loop, loop_hint);
    }
}

}  // namespace gk::passes
