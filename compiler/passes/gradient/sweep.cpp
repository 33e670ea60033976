// The sweep goes back through the program as control came. Nodes and slots that wait to hand their
// adjoint on are `pending`. An assignment moves a slot's adjoint to the value assigned, and an
// `input` moves its own to the slot.
//
// A branch is reversed by a branch on the same condition. A loop's last pass is reversed like any
// other work, since its nodes still have their values. Its earlier passes are run again, one by
// one.
#include "compiler/passes/gradient/sweep.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "compiler/passes/gradient/activity.hpp"
#include "compiler/passes/gradient/adjoints.hpp"
#include "compiler/passes/gradient/refusals.hpp"
#include "compiler/passes/gradient/region_copier.hpp"
#include "compiler/passes/gradient/replay.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class Sweep {
public:
    Sweep(GraphBuilder& builder, NodeSpan marks)
        : g_(builder),
          program_(builder.program),
          marks_(marks),
          first_(std::ranges::min(marks)),
          start_(builder.block),
          site_(builder.site),
          all_(builder, active_nodes(builder.program, marks)) {}

    Nodes run(NodeId y) {
        all_.give(y, {g_.number(1, all_.type_of(y))});
        reverse_since(0);
        g_.site = site_;
        Nodes gradients;
        for (const NodeId mark : marks_)
            gradients.push_back(found_.contains(mark) ? found_[mark] : all_.zeros(mark));
        return gradients;
    }

private:
    /// All that control has come through, from that block to the builder's place.
    void reverse_since(BlockId first) {
        const RegionId innermost = program_.blocks[g_.block].region;
        std::set<RegionId> open = regions_around(program_, innermost);
        open.insert(innermost);
        for (RegionId id = innermost;; id = program_.regions[id].parent.value()) {
            const std::vector<Region::Step> steps = program_.regions[id].steps;
            for (std::size_t i = steps.size(); i-- > 0;) {
                const auto* block = std::get_if<BlockId>(&steps[i]);
                if (block != nullptr) {
                    reverse_block(*block);
                } else {
                    const RegionId body = std::get<Region::Scope>(steps[i]).body;
                    reverse_region(body, Ways(program_, body, open));
                }
                if (is_done_ || (block != nullptr && *block == first)) return;
            }
            const Region::Loop* loop = program_.loop_of(id);
            if (loop != nullptr && has_pending(loop->carried))
                refuse_earlier_passes(program_, site_);
        }
    }

    void reverse_region(RegionId id, const Ways& ways) {
        if (is_done_ || !ways.may_enter(id) || !matters(id)) return;
        const Region region = program_.regions[id];
        reverse_rest(region, 0, ways);
    }

    /// The region from that step on, which control is known to have come to.
    void reverse_rest(const Region& region, std::size_t first, const Ways& ways) {
        // These steps are sure to have begun. The last may have left the region.
        std::size_t end = first;
        const Region::Scope* leaky = nullptr;
        while (end < region.steps.size() && leaky == nullptr) {
            const auto* scope = std::get_if<Region::Scope>(&region.steps[end++]);
            if (scope != nullptr && (!ways.may_leave(scope->body) || may_escape(scope->body, ways)))
                leaky = scope;
        }
        if (leaky == nullptr) {
            reverse_ending(region, ways);
        } else if (ways.may_leave(leaky->body)) {
            const SlotId went_on = note_going_on(std::get<BlockId>(region.steps[end]), leaky->body);
            either(went_on, [&] { reverse_rest(region, end, ways); }, [] {});
        }
        while (end-- > first && !is_done_) {
            if (const auto* block = std::get_if<BlockId>(&region.steps[end])) {
                reverse_block(*block);
            } else {
                reverse_region(std::get<Region::Scope>(region.steps[end]).body, ways);
            }
        }
    }

    void reverse_ending(const Region& region, const Ways& ways) {
        if (const auto* loop = region.ends_with<Region::Loop>()) reverse_loop(*loop, ways);
        const auto* branch = region.ends_with<Region::Branch>();
        if (branch == nullptr) return;
        const auto yes = [&] { reverse_region(branch->yes, ways); };
        const auto no = [&] { reverse_region(branch->no, ways); };
        if (!ways.may_enter(branch->no)) {
            yes();
        } else if (!ways.may_enter(branch->yes)) {
            no();
        } else if (matters(branch->yes) || matters(branch->no)) {
            either(branch->condition, yes, no);
        }
    }

    void reverse_loop(const Region::Loop& loop, const Ways& ways) {
        std::set<RegionId> not_left = ways.not_left();
        not_left.insert(loop.body);
        reverse_region(loop.body, Ways(program_, loop.body, std::move(not_left)));
        const bool may_repeat =
            Ways(program_, loop.body, regions_around(program_, loop.body)).may_enter(loop.body);
        if (!is_done_ && may_repeat && has_pending(loop.carried)) reverse_earlier_passes(loop);
    }

    /// The new loop carries the adjoints of the old one's state, and a total for each value that
    /// the passes read from outside.
    void reverse_earlier_passes(const Region::Loop& loop) {
        std::map<std::size_t, SlotId> of_state;  // by the place among the carried slots
        const BlockId head = std::get<BlockId>(program_.regions[loop.body].steps[0]);
        const std::vector<std::vector<Write>> writes = writes_of(program_);
        const auto is_active = [&](NodeId id) { return all_.is_active(id); };
        for (std::size_t i = 0; i < loop.carried.size(); ++i) {
            if (std::ranges::none_of(writes[loop.carried[i]], is_active, &Write::value)) continue;
            NodeId at_head = 0;
            g_.amend(head, [&] { at_head = g_.input(loop.carried[i]); });
            const std::optional<Adjoint> last = all_.take({Owner::slot, loop.carried[i]});
            of_state[i] = all_.new_slot_for({Owner::node, at_head});
            g_.assign(of_state[i], last ? last->node : all_.zeros(at_head));
        }
        Pending outside = std::exchange(all_.pending, {});
        std::map<Owner, SlotId> totals;
        const BlockId before = g_.block;
        replay_backwards(g_, loop, [&](std::span<const SlotId> state, RegionId body) {
            const BlockId start = g_.block;
            RegionCopier copier(g_, program_);
            copier.copy_pass(loop, state);
            for (const auto& [original, copy] : copier.copies()) {
                if (all_.is_active(original)) all_.activate(copy);
            }
            for (const auto& [i, slot] : of_state)
                all_.give_to_slot(state[i], {g_.input(slot), true});
            reverse_since(start);
            for (const auto& [i, slot] : of_state) {
                const Owner owner{Owner::slot, state[i]};
                const std::optional<Adjoint> earlier = all_.take(owner);
                g_.assign(slot, earlier ? earlier->node : all_.single_zero(owner));
                g_.carry(body, slot);
            }
            for (const auto& [owner, share] : all_.pending) {
                const SlotId total = totals[owner] = all_.new_slot_for(owner);
                const NodeId so_far = g_.input(total);
                g_.assign(total, g_.apply(Op::add, {so_far, share.node}));
                g_.carry(body, total);
                g_.amend(before,
                         [&, owner = owner] { g_.assign(total, zero_before(loop, owner)); });
            }
        });
        all_.pending = std::move(outside);
        for (const auto& [i, slot] : of_state)
            all_.give_to_slot(loop.carried[i], {g_.input(slot), true});
        for (const auto& [owner, total] : totals) all_.add(owner, {g_.input(total), true});
    }

    /// In the owner's shape if that is sure to be known, so that all passes run the same code.
    NodeId zero_before(const Region::Loop& loop, Owner owner) {
        const bool has_run =
            owner.kind == Owner::node &&
            program_.is_within(loop.body, program_.blocks[program_.block_of[owner.id]].region);
        return has_run ? all_.zeros(owner.id) : all_.single_zero(owner);
    }

    /// Adds a branch with that work on its sides, and joins the adjoints that they leave.
    void either(SlotId condition, const std::function<void()>& if_true,
                const std::function<void()>& if_false) {
        struct Side {
            BlockId end;
            Pending pending;
        };
        const BlockId start = g_.block;
        const Pending before = all_.pending;
        bool is_done = false;
        const auto follow = [&](BlockId block, const std::function<void()>& work) {
            g_.block = block;
            all_.pending = before;
            work();
            is_done = std::exchange(is_done_, false) || is_done;
            return Side{g_.block, std::move(all_.pending)};
        };
        const auto [yes, no] = g_.branch_by(condition);
        const std::array sides{follow(yes, if_true), follow(no, if_false)};
        g_.join(start, std::array{sides[0].end, sides[1].end});
        is_done_ = is_done;

        all_.pending = sides[0].pending;
        all_.pending.insert(sides[1].pending.begin(), sides[1].pending.end());
        for (auto& [owner, joined] : all_.pending) {
            const auto has_it = [&, &owner = owner, &joined = joined](const Side& side) {
                return side.pending.contains(owner) && side.pending.at(owner).node == joined.node;
            };
            if (std::ranges::all_of(sides, has_it)) continue;
            const SlotId slot = all_.new_slot_for(owner);
            for (const Side& side : sides) {
                g_.amend(side.end, [&, &owner = owner] {
                    const auto own = side.pending.find(owner);
                    g_.assign(slot, own != side.pending.end() ? own->second.node
                                                              : all_.single_zero(owner));
                });
            }
            joined = {g_.input(slot), true};
        }
    }

    /// A slot that says whether control went on from the scope to the block after it.
    SlotId note_going_on(BlockId after, RegionId scope) {
        const SlotId went_on = g_.new_slot({DType::boolean, 0, true});
        g_.amend(block_before(scope), [&] { g_.assign(went_on, g_.boolean(false)); });
        g_.amend(after, [&] { g_.assign(went_on, g_.boolean(true)); });
        return went_on;
    }

    /// The block that runs just before a scope does.
    [[nodiscard]] BlockId block_before(RegionId scope) const {
        for (RegionId id = scope;; id = program_.regions[id].parent.value()) {
            std::optional<BlockId> latest;
            for (const Region::Step& step :
                 program_.regions[program_.regions[id].parent.value()].steps) {
                if (const auto* block = std::get_if<BlockId>(&step)) {
                    latest = *block;
                } else if (std::get<Region::Scope>(step).body == id) {
                    break;
                }
            }
            if (latest) return *latest;
        }
    }

    /// Whether control may have left the scope for somewhere else than the step after it.
    [[nodiscard]] bool may_escape(RegionId scope, const Ways& ways) const {
        return std::ranges::any_of(program_.nest_of(scope), [&](RegionId id) {
            const auto* leave = program_.regions[id].ends_with<Region::Leave>();
            return leave != nullptr && ways.may_leave(leave->body) &&
                   !program_.is_within(leave->body, scope);
        });
    }

    /// Whether the sweep has anything to do within the region.
    [[nodiscard]] bool matters(RegionId region) const {
        const auto has_work = [&](const Region::Step& step) {
            const auto* id = std::get_if<BlockId>(&step);
            if (id == nullptr) return false;
            const Block& block = program_.blocks[*id];
            return std::ranges::any_of(block.nodes,
                                       [&](NodeId node) {
                                           return node == first_ ||
                                                  all_.pending.contains({Owner::node, node});
                                       }) ||
                   std::ranges::any_of(block.assignments, [&](const Assignment& write) {
                       return all_.pending.contains({Owner::slot, write.slot});
                   });
        };
        return std::ranges::any_of(program_.nest_of(region), [&](RegionId id) {
            return std::ranges::any_of(program_.regions[id].steps, has_work);
        });
    }

    [[nodiscard]] bool has_pending(std::span<const SlotId> slots) const {
        return std::ranges::any_of(
            slots, [&](SlotId slot) { return all_.pending.contains({Owner::slot, slot}); });
    }

    void reverse_block(BlockId id) {
        const Block block = program_.blocks[id];
        for (const auto& [slot, value] : block.assignments) {
            if (const std::optional<Adjoint> own = all_.take({Owner::slot, slot}))
                all_.give(value, *own);
        }
        for (std::size_t i = block.nodes.size(); i-- > 0 && !is_done_;) {
            const NodeId node = block.nodes[i];
            is_done_ = node == first_;
            std::optional<Adjoint> own = all_.take({Owner::node, node});
            if (!own) continue;
            g_.site = g_[node].site;
            g_.math = g_[node].math;
            // An adjoint that has come through a slot may be a single zero.
            if (g_.block != start_) own->node = g_.broadcast(own->node, g_.shape(node));
            if (std::ranges::count(marks_, node) > 0) found_[node] = own->node;
            if (!is_done_) pass(node, *own);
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
            case NodeKind::input: all_.give_to_slot(input_index(g_[id]), own); break;
            case NodeKind::elementwise: pass_elementwise(id, own); break;
            case NodeKind::reduce:
            case NodeKind::group_reduce:
            case NodeKind::scan: pass_fold(all_, id, own); break;
            case NodeKind::scatter: pass_scatter(all_, id, own); break;
            case NodeKind::sort: pass_sort(all_, id, own); break;
            case NodeKind::fourier: pass_fourier(all_, id, own); break;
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
            case NodeKind::print:
            case NodeKind::assertion:
            case NodeKind::gradient: unexpected(g_[id]);
        }
    }

    GraphBuilder& g_;
    const Program& program_;
    NodeSpan marks_;
    NodeId first_;  ///< the earliest mark, where the sweep is done
    BlockId start_;
    SiteId site_;
    Adjoints all_;
    std::map<NodeId, NodeId> found_;  ///< the adjoints of the marks
    bool is_done_ = false;
};

}  // namespace

Nodes sweep(GraphBuilder& builder, NodeId y, NodeSpan marks) {
    return Sweep(builder, marks).run(y);
}

}  // namespace gk::passes
