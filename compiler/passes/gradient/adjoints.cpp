#include "compiler/passes/gradient/adjoints.hpp"

#include <cmath>
#include <utility>

namespace gk::passes {

using namespace ir;

namespace {

/// For an array that has no room for the windows' axis. Its other axes are joined for the sum.
NodeId summed_over_windows(GraphBuilder& g, NodeId x, int axis, NodeId length) {
    Nodes sizes = g.shape(x);
    const NodeId before = g.product(std::span(sizes).first(axis));
    const NodeId after = g.product(std::span(sizes).subspan(axis + 1));
    const NodeId windows = g.windows(g.reshape(x, {before, sizes[axis], after}), 1, length);
    const NodeId sums = g.reduce(windows, Combiner::sum, {g.rank(windows) - 1});
    sizes[axis] = g.dim(sums, 1);
    return g.reshape(sums, sizes);
}

}  // namespace

void Adjoints::activate(NodeId id) {
    if (id >= active_.size()) active_.resize(id + 1);
    active_[id] = true;
}

Slot Adjoints::form_of(Owner owner) const {
    if (owner.kind == Owner::node) return {type_of(owner.id), g.rank(owner.id)};
    const Slot& slot = g.program.slots[owner.id];
    return {working_type(slot.dtype), slot.rank};
}

NodeId Adjoints::single_zero(Owner owner) {
    const Slot form = form_of(owner);
    return g.expand(g.number(0, form.dtype), form.rank);
}

std::optional<Adjoint> Adjoints::take(Owner owner) {
    const auto entry = pending.extract(owner);
    return entry ? std::optional(entry.mapped()) : std::nullopt;
}

void Adjoints::give(NodeId id, Adjoint share) {
    if (is_active(id)) add({Owner::node, id}, share);
}

void Adjoints::add(Owner owner, Adjoint share) {
    const DType type = form_of(owner).dtype;
    if (is_complex(g.dtype(share.node)) && !is_complex(type)) share.node = g.part(share.node, 0);
    share.node = g.cast(share.node, type);
    const auto [entry, is_first] = pending.emplace(owner, share);
    if (!is_first)
        entry->second = {g.apply(Op::add, {entry->second.node, share.node}),
                         entry->second.is_masked || share.is_masked};
}

// Which sizes are 1 shows only when planning. A window as long as the axis makes a sum over it, and
// a window of 1 makes none.
void Adjoints::give_summed(NodeId id, Adjoint share, unsigned exact) {
    if (!is_active(id)) return;
    if (shapes_.have_one_shape(id, share.node)) return give(id, share);
    const int rank = g.rank(id);
    int leading = g.rank(share.node) - rank;
    Attributes summed;
    for (int axis = 0; axis < leading; ++axis) summed.push_back(axis);
    for (int axis = 0; axis < rank; ++axis) {
        if ((exact >> (rank - 1 - axis) & 1) != 0) continue;
        if (g.rank(share.node) == max_rank && !summed.empty()) {
            share.node = g.reduce(share.node, Combiner::sum, std::exchange(summed, {}));
            leading = 0;
        }
        const int place = leading + axis;
        const NodeId one = g.integer(1);
        const NodeId length =
            g.select(g.apply(Op::equal, {g.dim(id, axis), one}), g.dim(share.node, place), one);
        if (g.rank(share.node) == max_rank) {
            share.node = summed_over_windows(g, share.node, place, length);
            continue;
        }
        summed.push_back(g.rank(share.node));
        share.node = g.windows(share.node, place, length);
    }
    if (!summed.empty()) share.node = g.reduce(share.node, Combiner::sum, summed);
    give(id, share);
}

Adjoint Adjoints::scaled(Adjoint adjoint, NodeId factor) {
    const std::optional<Scalar> known = g.constant_of(factor);
    if (adjoint.is_masked && !(known && std::isfinite(known->as_float()))) {
        // A finite factor stays, for the sake of a second derivative.
        const NodeId counts = g.either(g.apply(Op::not_equal, {adjoint.node, zero(factor)}),
                                       g.apply(Op::isfinite, {factor}));
        factor = where(counts, factor).node;
    }
    return {g.apply(Op::multiply, {adjoint.node, g.conjugate(factor)}), adjoint.is_masked};
}

NodeId Adjoints::with_axes(NodeId reduced, std::span<const std::int64_t> axes) {
    for (const std::int64_t axis : axes) reduced = g.expand(reduced, 1, static_cast<int>(axis));
    return reduced;
}

void Adjoints::refuse(const std::string& what, std::string hint) const {
    fail_at(g.program.sites, site_, dsl::ErrorKind::context, "'grad' cannot pass through " + what,
            std::move(hint));
}

}  // namespace gk::passes
