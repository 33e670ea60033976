#include "compiler/passes/stages/cuts.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace gk::passes::stages {
namespace {

using ir::NodeId;
using ir::NodeKind;

/// More than any count that a kernel spells out, such as the 1000 of `x[:1000]`, and a prime, so
/// that it shows through a remainder.
constexpr std::int64_t lengthening = 2'147'483'647;

/// An axis, or nothing for one of size 1 or of a size of its own.
using Axis = std::optional<std::size_t>;
using Axes = std::vector<Axis>;

/// Joins the axes that a program lines up, whatever way control takes. A host scalar has one entry:
/// the axis whose size it comes from.
class Lineup {
public:
    Lineup(const ir::SegmentedProgram& program, std::span<const ChunkedArgument> arguments,
           std::span<const NodeSizes> sizes)
        : slots(program.slots.size()) {
        for (std::size_t slot = 0; slot < slots.size(); ++slot) {
            const ir::Slot& form = program.slots[slot];
            for (int axis = 0; axis < (form.host ? 1 : form.rank); ++axis)
                slots[slot].emplace_back(parents_.emplace_back(parents_.size()));
        }
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            Axes& axes = slots[program.arguments[i]];
            for (std::size_t axis = 0; axis < axes.size(); ++axis) {
                if (arguments[i].facts.sizes[axis] <= 1) axes[axis].reset();
            }
        }
        for (const ir::Segment& segment : program.segments) follow(segment, sizes);
    }

    std::size_t root(std::size_t axis) {
        while (parents_[axis] != axis) axis = parents_[axis] = parents_[parents_[axis]];
        return axis;
    }

    std::vector<Axes> slots;

private:
    void follow(const ir::Segment& segment, std::span<const NodeSizes> sizes) {
        nodes_.clear();
        for (const ir::Node& node : segment.graph) {
            Axes axes = node.kind == NodeKind::input ? slots[segment.inputs[input_index(node)].slot]
                        : node.host                  ? Axes{of_number(node)}
                                                     : of_array(node);
            for (int axis = 0; !sizes.empty() && axis < node.rank; ++axis) {
                if (sizes[nodes_.size()].shape[axis] == 1) axes[axis].reset();
            }
            is_host_.resize(nodes_.size());
            is_host_.push_back(node.host);
            nodes_.push_back(std::move(axes));
        }
        for (const auto& [slot, node] : segment.outputs) {
            if (slots[slot].size() == nodes_[node].size()) joined(slots[slot], nodes_[node]);
        }
    }

    /// As the two broadcast.
    Axes joined(Axes a, Axes b) {
        if (a.size() < b.size()) std::swap(a, b);
        auto own = a.end() - std::ssize(b);
        for (const Axis& other : b) {
            if (*own && other) parents_[root(*other)] = root(**own);
            if (!*own) *own = other;
            ++own;
        }
        return a;
    }

    [[nodiscard]] Axes axes_of(NodeId id) const { return is_host_[id] ? Axes{} : nodes_[id]; }

    Axes common(ir::NodeSpan nodes) {
        Axes all;
        for (const NodeId id : nodes) all = joined(std::move(all), axes_of(id));
        return all;
    }

    [[nodiscard]] Axes of_sizes(ir::NodeSpan sizes) const {
        Axes all;
        for (const NodeId size : sizes) all.push_back(nodes_[size][0]);
        return all;
    }

    Axis of_number(const ir::Node& node) {
        if (node.kind == NodeKind::dim)
            return nodes_[ir::DimParts(node).array][ir::DimParts(node).axis];
        Axis only;
        for (const Axis& axis : of_sizes(node.operands)) {
            if (only && axis && root(*only) != root(*axis)) return std::nullopt;
            if (axis) only = axis;
        }
        return only;
    }

    Axes of_array(const ir::Node& node) {
        Axes axes = node.operands.empty() ? Axes{} : axes_of(node.operands[0]);
        switch (node.kind) {
            case NodeKind::table: return Axes(node.rank);
            case NodeKind::iota:
            case NodeKind::reshape: return of_sizes(sizes_of(node));
            case NodeKind::broadcast: return joined(of_sizes(sizes_of(node)), axes);
            case NodeKind::rearrange: {
                Axes arranged;
                for (const std::int64_t axis : ir::RearrangeParts(node).axes)
                    arranged.push_back(axis < 0 ? Axis{} : axes[axis]);
                return arranged;
            }
            case NodeKind::windows: axes.emplace_back(); return axes;
            case NodeKind::gather: return common(ir::GatherParts(node).positions);
            case NodeKind::update: return joined(axes, axes_of(ir::UpdateParts(node).value));
            case NodeKind::scatter: {
                const ir::ScatterParts scatter(node);
                joined(common(scatter.guard_and_positions), axes_of(scatter.values));
                return axes;
            }
            case NodeKind::sort: axes.back() = nodes_[ir::SortParts(node).count][0]; return axes;
            case NodeKind::group_reduce:
                axes = common(ir::FoldParts(node).arrays);
                axes[0].reset();
                return axes;
            case NodeKind::scan: return common(ir::FoldParts(node).arrays);
            case NodeKind::reduce: {
                const ir::FoldParts fold(node);
                axes = common(fold.arrays);
                for (std::size_t i = fold.axes.size(); i-- > 0;)
                    axes.erase(axes.begin() + fold.axes[i]);
                return axes;
            }
            case NodeKind::slice:
            case NodeKind::pad:
            case NodeKind::fourier:
            case NodeKind::mark:
            case NodeKind::stop_gradient:
            case NodeKind::result: return axes;
            case NodeKind::concat:
            case NodeKind::elementwise:
            case NodeKind::stretch:
            case NodeKind::position:
            case NodeKind::variable:
            case NodeKind::loop: return common(node.operands);
            case NodeKind::require:
            case NodeKind::print:
            case NodeKind::assertion: return {};
            case NodeKind::input:
            case NodeKind::constant:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::gradient: break;
        }
        unexpected(node);
    }

    std::vector<std::size_t> parents_;
    std::vector<Axes> nodes_;  ///< of the segment that is being followed
    std::vector<bool> is_host_;
};

}  // namespace

Cuts::Cuts(const ir::SegmentedProgram& program, std::span<const ChunkedArgument> arguments) {
    std::vector<ir::InputFacts> facts;
    for (const ChunkedArgument& argument : arguments) facts.push_back(argument.facts);
    const bool is_straight = program.segments.size() == 1;
    if (is_straight) whole_ = node_sizes(program, facts);

    Lineup lineup(program, arguments, whole_);
    const auto each_axis = [&](const auto& visit) {
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const Axes& axes = lineup.slots[program.arguments[i]];
            for (int axis = 0; axis < program.slots[program.arguments[i]].rank; ++axis) {
                if (const Axis own = axes[axis]) visit(i, axis, lineup.root(*own));
            }
        }
    };
    std::map<std::size_t, CutId> ids;
    each_axis([&](std::size_t argument, int axis, std::size_t root) {
        const Leader own{argument, axis, arguments[argument].chunk[axis]};
        if (own.chunk == 0) return;
        const auto [entry, is_new] = ids.try_emplace(root, leaders.size());
        if (is_new) leaders.push_back(own);
        if (own.chunk < leaders[entry->second].chunk) leaders[entry->second] = own;
    });
    for (const ir::SlotId slot : program.arguments)
        of_argument.emplace_back(program.slots[slot].rank);
    each_axis([&](std::size_t argument, int axis, std::size_t root) {
        if (ids.contains(root)) of_argument[argument][axis] = ids[root];
    });

    for (CutId cut = 0; is_straight && cut < leaders.size(); ++cut) {
        std::vector<ir::InputFacts> longer = facts;
        each_axis([&](std::size_t argument, int axis, std::size_t /*root*/) {
            if (of_argument[argument][axis] == cut) longer[argument].sizes[axis] += lengthening;
        });
        longer_.push_back(node_sizes(program, longer));
    }
}

bool Cuts::varies(NodeId host) const {
    return std::ranges::any_of(longer_, [&](const std::vector<NodeSizes>& sizes) {
        return sizes[host].number != whole_[host].number;
    });
}

bool Cuts::follows_its_cut(NodeId id) const {
    std::int64_t growth = 0;
    for (const std::vector<NodeSizes>& sizes : longer_) growth += sizes[id].shape[0] - shape(id)[0];
    return growth == lengthening;
}

AxisCuts Cuts::of_node(NodeId id) const {
    AxisCuts cuts(shape(id).size());
    for (CutId cut = 0; cut < longer_.size(); ++cut) {
        for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
            if (longer_[cut][id].shape[axis] != shape(id)[axis]) cuts[axis] = cut;
        }
    }
    return cuts;
}

}  // namespace gk::passes::stages
