#include "compiler/plan/fuse/storage.hpp"

#include <cstring>

namespace gk::plan {

using namespace ir;

namespace {

/// An output may keep memory of this many times its size. Smaller ones are cheap to copy: that adds
/// at most half to the pass that wrote the input.
constexpr int most_spare_multiple = 4;

}  // namespace

Storage::Storage(const Segment& segment, const Shapes& shapes, Cuts& cuts, Tracer& tracer,
                 Plan& plan)
    : graph_(segment.graph),
      shapes_(shapes),
      cuts_(cuts),
      tracer_(tracer),
      plan_(plan),
      readers_(graph_.size()) {
    for (NodeId id = 0; id < graph_.size(); ++id) {
        if (graph_[id].host) continue;
        for (const NodeId operand : graph_[id].operands) readers_[operand].push_back(id);
    }
    for (const Assignment& output : segment.outputs) outputs_.insert(output.value);
}

Placement Storage::add_dense(NodeId id, Buffer buffer) {
    const int parts = part_count(graph_[id].dtype);
    const Size elements = shapes_.elements(id) * parts;
    buffer.dtype = part_type(cuts_.stored_type(id));
    buffer.elements = elements.id;
    buffer.site = graph_[id].site;
    plan_.buffers.push_back(std::move(buffer));
    Shape strides = row_major_strides(tracer_, shapes_[id]);
    for (Size& stride : strides) stride = stride * parts;
    return {static_cast<BufferId>(plan_.buffers.size() - 1), std::move(strides), elements};
}

Placement Storage::place_input(NodeId id) {
    const std::uint32_t input = input_index(graph_[id]);
    Placement placement = add_dense(id, {.kind = Buffer::Kind::input, .input = input});
    if (shapes_.is_empty(id)) return placement;
    for (std::size_t axis = 0; axis < placement.strides.size(); ++axis) {
        const Size size = shapes_[id][axis];
        Size stride = tracer_.fact(Expr::Kind::stride, DType::i64, input, axis) *
                      part_count(graph_[id].dtype);
        if (size.is(1) || allows(stride == placement.strides[axis])) continue;
        if (allows(abs(stride) <= max_pinned_size)) stride = tracer_.size(pin(stride));
        placement.strides[axis] = stride;
        placement.span = placement.span + abs(stride) * size;
    }
    return placement;
}

/// Whether all else that reads the base does so only to compute the update's own operands.
bool Storage::is_last_reader(NodeId update) const {
    std::set<NodeId> seen;
    for (std::vector<NodeId> pending{graph_[update].operands[0]}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (id == update || !seen.insert(id).second) continue;
        if (id > update || outputs_.contains(id) || has_effect(graph_[id].kind)) return false;
        pending.insert(pending.end(), readers_[id].begin(), readers_[id].end());
    }
    return true;
}

bool Storage::can_overwrite_base(NodeId update) const {
    for (NodeId id = update; graph_[id].kind != NodeKind::input; id = graph_[id].operands[0]) {
        const Node& node = graph_[id];
        if ((node.kind != NodeKind::update && node.kind != NodeKind::scatter) ||
            !is_last_reader(id))
            return false;
        // Values that read the base are stored apart first, which the base itself cannot be.
        if (node.operands[1] == node.operands[0]) return false;
        // A stencil would have to store its values and copy them back. One pass to a new array
        // wins.
        const std::size_t readers = readers_[node.operands[0]].size();
        if (node.kind == NodeKind::scatter
                ? readers > 1
                : readers > 2 &&
                      prefers(product(tracer_, shapes_.region(node)) * 2 > shapes_.elements(id))) {
            return false;
        }
        const Node& base = graph_[node.operands[0]];
        if (base.kind == NodeKind::input) {
            return !base.host &&
                   holds(tracer_.fact(Expr::Kind::expiring, DType::boolean, input_index(base)));
        }
    }
    return false;
}

const Placement& Storage::place(NodeId id) {
    if (const auto known = placements_.find(id); known != placements_.end()) return known->second;
    const Node& node = graph_[id];
    if (node.kind == NodeKind::input && !node.host) return placements_[id] = place_input(id);
    if (node.kind == NodeKind::table) {
        const std::size_t width = size_of(node.dtype);
        const std::span<const std::int64_t> elements = TableParts(node).bits;
        std::vector<std::byte> contents(elements.size() * width);
        for (std::size_t i = 0; i < elements.size(); ++i)
            std::memcpy(&contents[i * width], &elements[i], width);
        return placements_[id] =
                   add_dense(id, {.kind = Buffer::Kind::table, .contents = std::move(contents)});
    }
    pending_.insert(id);
    if (!can_overwrite_base(id)) return placements_[id] = add_dense(id, {});

    std::vector<NodeId> chain{id};
    while (graph_[chain.back()].kind != NodeKind::input)
        chain.push_back(graph_[chain.back()].operands[0]);
    const Placement shared = place(chain.back());
    chain.pop_back();
    for (const NodeId link : chain) {
        cuts_.cut(link, "it is written in place");
        in_place_.insert(link);
        pending_.insert(link);
        placements_[link] = shared;
    }
    return placements_[id];
}

BufferId Storage::place_output(NodeId id) {
    NodeId whole = id;
    while (graph_[whole].kind == NodeKind::reshape) whole = source_of(graph_[whole]);
    if (cuts_.is_cut(whole) && !can_overwrite_base(whole) && outputs_.insert(whole).second)
        return place(whole).buffer;
    if (graph_[id].kind != NodeKind::slice) return place(id).buffer;
    const auto [source, axis, range] = SliceParts(graph_[id]);
    const bool stays =
        graph_[source].kind == NodeKind::input && axis == 0 && readers_[source].size() == 1 &&
        !outputs_.contains(source) && shapes_.host(range.start).is(0) &&
        shapes_.host(range.step).is(1) &&
        allows(tracer_.fact(Expr::Kind::expiring, DType::boolean, input_index(graph_[source]))) &&
        allows(shapes_[id][0] * most_spare_multiple >= shapes_[source][0]);
    return place(stays ? source : id).buffer;
}

bool Storage::is_stored_densely(NodeId id) {
    const Node& node = graph_[id];
    if (node.host || (node.kind != NodeKind::input && !cuts_.is_cut(id))) return false;
    const Placement& placement = place(id);
    const Buffer& buffer = plan_.buffers[placement.buffer];
    if (buffer.kind != Buffer::Kind::input) return true;
    const Size address = tracer_.fact(Expr::Kind::address, DType::i64, buffer.input);
    const Shape dense = row_major_strides(tracer_, shapes_[id]);
    for (std::size_t axis = 0; axis < dense.size(); ++axis) {
        if (!allows(placement.strides[axis] == dense[axis] * part_count(node.dtype))) return false;
    }
    return allows(address % size_of(DType::c128) == 0);
}

std::optional<NodeId> Storage::take_pending() {
    if (pending_.empty()) return std::nullopt;
    return pending_.extract(std::prev(pending_.end())).value();
}

std::uint32_t Storage::fault_site(NodeId id) {
    const Node& node = graph_[id];
    const auto [entry, is_new] = fault_sites_.emplace(id, plan_.fault_sites.size());
    if (is_new) {
        const FaultSite::Kind kind = node.kind == NodeKind::position ? FaultSite::Kind::index
                                     : node.kind == NodeKind::loop   ? FaultSite::Kind::loop
                                                                     : FaultSite::Kind::assertion;
        plan_.fault_sites.push_back({kind, node.site, node.text});
    }
    return entry->second;
}

}  // namespace gk::plan
