// The state of one backward sweep, and the rules that each kind of node has for it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/ir/shape_sources.hpp"

namespace gk::passes {

/// The derivative of the result by one node, in that node's shape. Of halves it is f32. Of a
/// complex node, each part is the derivative by that part.
struct Adjoint {
    ir::NodeId node = 0;
    /// Some of its zeros say that an element was not chosen, and must outweigh a NaN.
    bool is_masked = false;
};

/// What an adjoint is the derivative by: a node, or the value that a slot holds at present.
struct Owner {
    enum Kind : std::uint8_t { node, slot };

    Kind kind;
    std::uint32_t id;

    auto operator<=>(const Owner&) const = default;
};

using Pending = std::map<Owner, Adjoint>;

class Adjoints {
public:
    Adjoints(ir::GraphBuilder& builder, std::vector<bool> active)
        : g(builder), active_(std::move(active)), site_(builder.site) {}

    ir::GraphBuilder& g;
    Pending pending;

    [[nodiscard]] bool is_active(ir::NodeId id) const { return id < active_.size() && active_[id]; }
    void activate(ir::NodeId id);

    void add(Owner owner, Adjoint share);
    /// Removes its adjoint from those that are pending.
    std::optional<Adjoint> take(Owner owner);
    /// A slot that can hold its adjoint.
    ir::SlotId new_slot_for(Owner owner) { return g.new_slot(form_of(owner)); }
    /// A zero of its rank with one element, for where its shape may not be known.
    ir::NodeId single_zero(Owner owner);

    void give_to_slot(ir::SlotId slot, Adjoint share) { add({Owner::slot, slot}, share); }
    /// Adds to the node's adjoint, if it is active.
    void give(ir::NodeId id, Adjoint share);
    /// The same for a share in a shape that the node was broadcast to. Along the axes in `exact`,
    /// counted from the last as bits, it is known not to have been.
    void give_summed(ir::NodeId id, Adjoint share, unsigned exact = 0);

    [[nodiscard]] ir::DType type_of(ir::NodeId id) const { return working_type(g.dtype(id)); }
    ir::NodeId zero(ir::NodeId like) { return g.number(0, type_of(like)); }
    ir::NodeId zeros(ir::NodeId like) { return g.broadcast(zero(like), g.shape(like)); }
    /// The adjoint times a derivative.
    Adjoint scaled(Adjoint adjoint, ir::NodeId factor);
    /// It where the condition holds, and 0 elsewhere.
    Adjoint where(ir::NodeId condition, ir::NodeId value) {
        return {g.select(condition, value, zero(value)), true};
    }
    /// Gives the reduced axes back, with the size 1.
    ir::NodeId with_axes(ir::NodeId reduced, std::span<const std::int64_t> axes);

    /// `what` is as in "a loop".
    [[noreturn]] void refuse(const std::string& what, std::string hint) const;

private:
    [[nodiscard]] ir::Slot form_of(Owner owner) const;

    std::vector<bool> active_;
    ir::ShapeSources shapes_{g.program.graph};
    ir::SiteId site_;
};

// Each gives the node's operands their shares of its adjoint.
void pass_view(Adjoints& all, ir::NodeId id, Adjoint own);
void pass_fold(Adjoints& all, ir::NodeId id, Adjoint own);
void pass_scatter(Adjoints& all, ir::NodeId id, Adjoint own);
void pass_sort(Adjoints& all, ir::NodeId id, Adjoint own);
void pass_fourier(Adjoints& all, ir::NodeId id, Adjoint own);
/// By forward mode, so that no pass is stored.
void pass_loop(Adjoints& all, ir::NodeId result, Adjoint own);

/// `factor` times the derivative of an elementwise node by that operand. Nothing where that is 0.
std::optional<Adjoint> times_partial(Adjoints& all, ir::NodeId id, std::size_t operand,
                                     Adjoint factor);

}  // namespace gk::passes
