#include "compiler/check/known_sizes.hpp"

namespace gk::check {
namespace {

using namespace ir;

/// The search may visit three to this power of nodes.
constexpr int max_search_depth = 6;

std::optional<std::int64_t> search(const GraphBuilder& g, NodeId x, int axis, int depth) {
    using enum NodeKind;
    const Node& node = g[x];
    const auto value_of = [&](NodeId size) -> std::optional<std::int64_t> {
        const std::optional<Scalar> value = g.constant_of(size);
        return value ? std::optional(value->as_int()) : std::nullopt;
    };
    if (node.kind == table) return TableParts(node).shape[axis];
    if (node.kind == iota || node.kind == broadcast || node.kind == reshape)
        return value_of(sizes_of(node)[axis]);
    if (node.kind == slice && SliceParts(node).axis == axis)
        return value_of(SliceParts(node).range.count);
    if (depth == max_search_depth) return std::nullopt;
    if (node.kind == slice || node.kind == update || is_marker(node.kind))
        return search(g, source_of(node), axis, depth + 1);
    if (node.kind == rearrange) {
        const auto source_axis = static_cast<int>(RearrangeParts(node).axes[axis]);
        return source_axis < 0 ? 1 : search(g, source_of(node), source_axis, depth + 1);
    }
    if (node.kind != elementwise && node.kind != stretch && node.kind != gather)
        return std::nullopt;
    std::optional<std::int64_t> common = 1;
    for (const NodeId operand : node.kind == gather ? GatherParts(node).positions : node.operands) {
        const int own_axis = axis - (node.rank - g.rank(operand));
        const auto size = own_axis < 0 ? 1 : search(g, operand, own_axis, depth + 1);
        if (size.value_or(1) != 1) return size;
        if (!size) common.reset();
    }
    return common;
}

}  // namespace

std::optional<std::int64_t> known_size(const GraphBuilder& g, NodeId x, int axis) {
    return search(g, x, axis, 0);
}

}  // namespace gk::check
