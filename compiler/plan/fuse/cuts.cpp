#include "compiler/plan/fuse/cuts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <numeric>
#include <set>
#include <unordered_set>

#include "compiler/ir/groups.hpp"
#include "compiler/ir/hash.hpp"
#include "compiler/plan/fuse/cost.hpp"
#include "compiler/plan/fuse/gathered_rows.hpp"
#include "compiler/plan/fuse/networks.hpp"
#include "compiler/plan/schedule/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Each point of a fused `concat` computes all its parts, unless it is a stack that is unrolled.
constexpr int max_fused_parts = 8;
/// Of a stack of stacks, as a fn's matrix is.
constexpr int max_stacked_elements = 64;
/// Larger kernels compile slowly, and pass more arguments than a launch takes.
constexpr int max_operations = 600;
constexpr int max_leaves = 100;
/// Where cutting at that size has the pieces repeat this multiple of the work, as in a fn's matrix,
/// whose elements each need most of the earlier ones, the size grows by that factor.
constexpr double max_repetition = 1.25;
constexpr int operations_growth = 8;
/// A thread takes about so many neighbouring windows, and works out their common elements once.
constexpr int sharing_windows = 4;
/// Lowering recurses this deep at most.
constexpr int max_depth = 2000;
/// Later rounds count as one.
constexpr int max_rounds = 256;

/// Tells apart the places at which one element of a kernel reads a node. Shifts commute, so the
/// steps of a stencil have as many views as distinct offsets.
std::uint64_t view_through(const Graph& graph, NodeId user, std::size_t operand,
                           std::uint64_t view) {
    const Node& node = graph[user];
    const auto number = [&](NodeId id) -> std::uint64_t {
        return graph[id].kind == NodeKind::constant ? constant_value(graph[id]).bits
                                                    : Hash(id).value();
    };
    const auto shift_along = [](int axis) { return Hash(Attributes{axis}).value(); };
    switch (node.kind) {
        case NodeKind::slice: {
            const SliceParts slice(node);
            // One network gives all the places of a sorted row.
            if (graph[source_of(node)].kind == NodeKind::sort && slice.axis == node.rank - 1)
                return view;
            return view * number(slice.range.step) +
                   shift_along(slice.axis) * number(slice.range.start);
        }
        case NodeKind::pad: {
            const PadParts pad(node);
            return view - shift_along(pad.axis) * number(pad.before);
        }
        case NodeKind::rearrange: {
            const AxisSpan axes = RearrangeParts(node).axes;
            Attributes kept(axes.begin(), axes.end());
            std::erase(kept, -1);
            return std::ranges::is_sorted(kept) ? view : Hash(view, kept).value();
        }
        case NodeKind::sort: return Hash(node.operands).value();
        case NodeKind::gather: return operand == 0 ? Hash(view, user).value() : view;
        case NodeKind::concat:
            return graph[node.operands[operand]].kind == NodeKind::rearrange
                       ? view
                       : Hash(view, user, operand).value();
        case NodeKind::update: return operand == 1 ? Hash(view, user).value() : view;
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::table:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::iota:
        case NodeKind::elementwise:
        case NodeKind::stretch:
        case NodeKind::position:
        case NodeKind::broadcast:
        case NodeKind::reshape:
        case NodeKind::windows:
        case NodeKind::reduce:
        case NodeKind::group_reduce:
        case NodeKind::scan:
        case NodeKind::scatter:
        case NodeKind::fourier:
        case NodeKind::variable:
        case NodeKind::loop:
        case NodeKind::result:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::mark:
        case NodeKind::stop_gradient:
        case NodeKind::gradient: return view;
    }
    unexpected(node);
}

/// 1, unless it takes one of a few rows.
double share_of_row(const SliceParts& slice, const Shapes& shapes) {
    const std::optional<std::int64_t> rows = shapes[slice.source][slice.axis].constant();
    return rows > 0 && shapes.host(slice.range.count).is(1) ? 1.0 / static_cast<double>(*rows) : 1;
}

/// Whether each of a few places along an axis has an operand of its own. A thread then takes all
/// those places, and works out each operand once.
bool is_short_stack(const Graph& graph, const Node& node, const Shapes& shapes) {
    if (node.kind == NodeKind::concat) {
        return std::ssize(node.operands) <= Unrolling::stacked_rows &&
               std::ranges::all_of(node.operands, [&](NodeId piece) {
                   return shapes[piece][ConcatParts(node).axis].is(1);
               });
    }
    if (!is_operation(node, Op::select) || !is_operation(graph[node.operands[0]], Op::less))
        return false;
    const Node& test = graph[node.operands[0]];
    const NodeId place = test.operands[0];
    const NodeId counter =
        graph[place].kind == NodeKind::rearrange ? source_of(graph[place]) : place;
    return graph[counter].kind == NodeKind::iota &&
           graph[test.operands[1]].kind == NodeKind::constant &&
           shapes[counter][0].constant().value_or(Unrolling::stacked_rows + 1) <=
               Unrolling::stacked_rows;
}

/// As far as that is known without a guard.
bool same_extents(const Shape& a, const Shape& b) {
    return std::ranges::equal(a, b, {}, &Size::id, &Size::id);
}

}  // namespace

bool is_joined_part_by_part(const Node& node, const Shapes& shapes) {
    if (node.kind != NodeKind::concat) return false;
    const auto [pieces, axis] = ConcatParts(node);
    const bool is_stack = std::ranges::all_of(
        pieces, [&, along = axis](NodeId piece) { return shapes[piece][along].is(1); });
    return std::ssize(pieces) > (is_stack ? Unrolling::stacked_rows : max_fused_parts);
}

Cuts::Cuts(const Segment& segment, const Sites& sites, const Shapes& shapes, const StopSignal& stop)
    : graph_(segment.graph),
      shapes_(shapes),
      stop_(stop),
      variables_(free_variables(graph_)),
      reasons_(graph_.size()) {
    for (NodeId id = 0; id < graph_.size(); ++id) {
        const Node& node = graph_[id];
        if (node.kind == NodeKind::scatter) cut(id, "a scatter must be complete before it is read");
        if (node.kind == NodeKind::sort && !fits_network(node, shapes))
            cut(id, "a sort must be complete before it is read");
        if (const std::optional<NodeId> offsets = offsets_of(graph_, id)) {
            cut(id, "a group's rows may lie with several blocks");
            cut(*offsets, "offsets are searched");
        }
        if (node.kind == NodeKind::reduce && FoldParts(node).estimate)
            cut(*FoldParts(node).estimate,
                "its NaNs are worked out again, in case a mask rules them out");
        if (node.kind == NodeKind::fourier) cut(id, "a Fourier transform reads it");
        if (is_joined_part_by_part(node, shapes)) cut(id, "it joins many parts");
        if (gathers_strided_rows(graph_, shapes, id) && !is_leaf(GatherParts(node).source)) {
            const NodeId table = GatherParts(node).source;
            cut(table, "its rows are gathered, and must lie side by side");
            narrow(table, narrowest_type(segment, table));
        }
        cut_repeated(id);
    }
    cut_shifted(segment);
    const std::vector<std::string_view> earlier = reasons_;
    for (int most = max_operations; !cut_large(sites, most); most *= operations_growth)
        reasons_ = earlier;
    cut_recomputed(segment);
}

bool Cuts::is_leaf(NodeId id) const {
    const Node& node = graph_[id];
    return node.host || node.kind == NodeKind::input || node.kind == NodeKind::table || is_cut(id);
}

bool Cuts::can_cut(NodeId id) const {
    const Node& node = graph_[id];
    const bool has_parts = node.kind == NodeKind::loop ||
                           (is_fold(node.kind) && FoldParts(node).combiner == Combiner::custom);
    // A position is made with the gather that it serves.
    return !is_leaf(id) && !is_view(node.kind) && !has_parts && !has_effect(node.kind) &&
           node.kind != NodeKind::iota && node.kind != NodeKind::position && variables_[id].empty();
}

Cuts::Cone Cuts::cone(NodeId id, int limit) const {
    stop_.throw_if_stopped();
    Cone cone;
    std::unordered_set<NodeId> seen{id};
    for (std::vector<NodeId> pending{id}; !pending.empty() && cone.operations <= limit;) {
        const NodeId next = pending.back();
        const Node& node = graph_[next];
        pending.pop_back();
        if (is_leaf(next)) {
            cone.leaves += node.kind == NodeKind::constant ? 0 : 1;
            cone.cost += node.host ? 0 : 1;
            continue;
        }
        // A gradient sums over each axis that may have been broadcast, and mostly none was.
        const bool is_trivial = node.kind == NodeKind::reduce &&
                                std::ranges::all_of(FoldParts(node).axes, [&](std::int64_t axis) {
                                    return shapes_[node.operands[0]][axis].is(1);
                                });
        if (is_trivial) {
            if (seen.insert(node.operands[0]).second) pending.push_back(node.operands[0]);
            continue;
        }
        cone.cost += cost_of(node);
        cone.operations += 1;
        cone.folds = cone.folds || node.kind == NodeKind::reduce || node.kind == NodeKind::scan ||
                     node.kind == NodeKind::sort;
        for (const NodeId operand :
             std::span(node.operands).first(is_view(node.kind) ? 1 : node.operands.size())) {
            if (seen.insert(operand).second) pending.push_back(operand);
        }
    }
    return cone;
}

bool Cuts::is_expanding(NodeId id) const {
    stop_.throw_if_stopped();
    const Size elements = shapes_.elements(id);
    if (!prefers(elements >= 4 * launch_elements)) return false;
    std::unordered_set<NodeId> seen{id};
    for (std::vector<NodeId> pending{id}; !pending.empty();) {
        const NodeId next = pending.back();
        pending.pop_back();
        if (is_leaf(next) || graph_[next].kind == NodeKind::iota) {
            if (prefers(shapes_.elements(next) * 4 > elements)) return false;
            continue;
        }
        if (seen.size() > max_operations) return false;
        for (const NodeId operand : graph_[next].operands) {
            if (seen.insert(operand).second) pending.push_back(operand);
        }
    }
    return true;
}

/// Whether it is a gather whose positions each serve so many elements that they cost nothing.
bool Cuts::picks_long_rows(NodeId id) const {
    const Node& node = graph_[id];
    return node.kind == NodeKind::gather &&
           std::ranges::all_of(std::span(node.operands).subspan(1), [&](NodeId position) {
               return prefers(shapes_.elements(position) * round_trip_cost <= shapes_.elements(id));
           });
}

/// Cuts the costly operands that `user` would compute many times over, by a broadcast or a gather.
void Cuts::cut_repeated(NodeId user) {
    if (graph_[user].host || has_effect(graph_[user].kind) || is_view(graph_[user].kind)) return;
    for (const NodeId given : graph_[user].operands) {
        NodeId operand = given;
        // Repeated along an axis of its own, a value could still be worked out once for each row.
        bool is_interleaved = false;
        for (; is_view(graph_[operand].kind); operand = source_of(graph_[operand])) {
            is_interleaved =
                is_interleaved || (graph_[operand].kind == NodeKind::reshape &&
                                   graph_[source_of(graph_[operand])].kind == NodeKind::broadcast);
        }
        if (!can_cut(operand) || same_extents(shapes_[operand], shapes_[user])) continue;
        const Cone work =
            cone(picks_long_rows(operand) ? graph_[operand].operands[0] : operand, round_trip_cost);
        // Work on a scalar is done once a thread, and lowering places the results of folds.
        if ((work.folds && !is_interleaved) ||
            work.cost < (graph_[operand].rank == 0 ? loop_cost : round_trip_cost / 4))
            continue;
        Size uses = shapes_.elements(user) * (variables_[user].empty() ? 1 : 16);
        if (graph_[user].kind == NodeKind::reduce)
            uses = max(uses, shapes_.elements(given) / sharing_windows);
        if (is_short_stack(graph_, graph_[user], shapes_) &&
            prefers(uses <= shapes_.elements(operand) * max_stacked_elements))
            continue;
        if (prefers(uses >= launch_elements) &&
            prefers(pays_to_store(shapes_.elements(operand), uses, work.cost)) &&
            !is_expanding(operand)) {
            cut(operand, "each element is used many times");
        }
    }
}

/// Cuts the nodes that a kernel would compute at several offsets, as a stencil does its last step.
void Cuts::cut_shifted(const Segment& segment) {
    constexpr std::size_t many_views = 32;
    // Each with the share of the node's elements that it reads, which is less for one row of a few.
    using Views = std::map<std::uint64_t, double>;
    std::vector<Views> views(graph_.size());
    for (const Assignment& output : segment.outputs) views[output.value] = {{0, 1}};
    for (NodeId id = graph_.size(); id-- > 0;) {
        const Node& node = graph_[id];
        Views own = std::exchange(views[id], {});
        if (node.host) continue;
        double uses = 0;
        for (const auto& [view, share] : own) uses += share;
        if (own.size() > 1 && can_cut(id) &&
            pays_to_store(1.0, uses, cone(id, round_trip_cost).cost) &&
            (own.size() >= many_views || !is_expanding(id))) {
            cut(id, "it is read at several offsets");
        }
        if (is_cut(id) || has_effect(node.kind)) own = {{0, 1}};
        const double kept =
            node.kind == NodeKind::slice ? share_of_row(SliceParts(node), shapes_) : 1;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            Views& theirs = views[node.operands[i]];
            // A row that is broadcast or stacked is read again for each of the new ones.
            const bool is_repeated =
                !is_view(node.kind) && !same_extents(shapes_[node.operands[i]], shapes_[id]);
            for (const auto& [view, share] : own) {
                if (theirs.size() < many_views)
                    theirs.emplace(view_through(graph_, id, i, view),
                                   is_repeated ? 1 : share * kept);
            }
        }
    }
}

bool Cuts::ends_round(NodeId id) const {
    const Node& node = graph_[id];
    return is_cut(id) ||
           (node.kind == NodeKind::reduce && prefers(shapes_.elements(FoldParts(node).arrays[0]) >
                                                     shapes_.elements(id) * launch_elements));
}

/// Cuts the costly nodes that several launches would each compute. Work falls into *rounds*: what
/// needs a stored node, or a long reduction, comes in a later round than that.
void Cuts::cut_recomputed(const Segment& segment) {
    const auto add_cost = [](std::int64_t sum, const Node& node) { return sum + cost_of(node); };
    if (std::accumulate(graph_.begin(), graph_.end(), std::int64_t{0}, add_cost) < loop_cost)
        return;
    using Rounds = std::bitset<max_rounds>;
    std::vector<int> first_round(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
        for (const NodeId operand : graph_[id].operands) {
            const int after = first_round[operand] + (ends_round(operand) ? 1 : 0);
            if (!graph_[id].host)
                first_round[id] = std::clamp(after, first_round[id], max_rounds - 1);
        }
    }
    std::vector<Rounds> needed_in(graph_.size());
    std::vector<Rounds> common_to_users(graph_.size(), ~Rounds());
    for (const Assignment& output : segment.outputs) {
        needed_in[output.value].set(first_round[output.value]);
        common_to_users[output.value] = needed_in[output.value];
    }
    for (NodeId id = graph_.size(); id-- > 0;) {
        if (ends_round(id) || has_effect(graph_[id].kind))
            needed_in[id] = Rounds().set(first_round[id]);
        if (graph_[id].host || needed_in[id].none()) continue;
        for (const NodeId operand : graph_[id].operands) {
            needed_in[operand] |= needed_in[id];
            common_to_users[operand] &= needed_in[id];
        }
    }
    // Only where the rounds part ways, so that a chain of shared work is stored once, at its end.
    for (NodeId id = 0; id < graph_.size(); ++id) {
        if (needed_in[id].count() < 2 || needed_in[id] == common_to_users[id]) continue;
        NodeId shared = id;
        while (is_view(graph_[shared].kind)) shared = source_of(graph_[shared]);
        if (can_cut(shared) && cone(shared, max_operations).cost >= loop_cost &&
            !is_expanding(shared))
            cut(shared, "it is costly, and several launches use it");
    }
}

bool Cuts::cut_large(const Sites& sites, int most_operations) {
    std::int64_t repeated = 0;
    // `bounds` overcount what is shared, so a cone is measured only when it may be too large.
    std::vector<Cone> bounds(graph_.size());
    std::vector<int> depth(graph_.size(), 0);
    const auto is_too_large = [&](const Cone& work) {
        return work.operations > most_operations || work.leaves > max_leaves;
    };
    for (NodeId id = 0; id < graph_.size(); ++id) {
        if (graph_[id].host) continue;
        Cone& bound = bounds[id] = {.operations = 1};
        for (const NodeId operand : graph_[id].operands) {
            const Cone part = is_leaf(operand) ? Cone{.leaves = 1} : bounds[operand];
            bound.operations = std::min(bound.operations + part.operations, most_operations + 1);
            bound.leaves = std::min(bound.leaves + part.leaves, max_leaves + 1);
            depth[id] = std::max(depth[id], is_leaf(operand) ? 1 : depth[operand] + 1);
        }
        if (is_too_large(bound) && can_cut(id)) {
            bound = cone(id, most_operations);
            if (is_too_large(bound)) cut(id, "the kernel would be too large");
            if (bound.operations > most_operations) repeated += bound.operations;
            if (static_cast<double>(repeated) > max_repetition * id) return false;
        }
        if (depth[id] > max_depth) {
            fail_at(sites, graph_[id].site, dsl::ErrorKind::limit,
                    fmt::format("a loop's body or a chain of views is more than {} operations deep",
                                max_depth));
        }
    }
    return true;
}

}  // namespace gk::plan
