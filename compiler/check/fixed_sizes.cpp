#include "compiler/check/fixed_sizes.hpp"

#include <algorithm>

namespace gk::check {
namespace {

using namespace ir;
using Maybe = std::optional<std::int64_t>;

class SizeSearch {
public:
    SizeSearch(Context& cx, FixedSizes& fixed, bool is_needed)
        : cx_(cx), g_(cx.graph), fixed_(fixed), is_needed_(is_needed) {}

    std::vector<Checked::Pin> pins;

    Maybe value(NodeId id) {
        const auto deeper = cx_.descend();
        const Node& node = g_[id];
        if (const auto known = fixed_.find(id); known != fixed_.end()) return known->second;
        if (!node.host || is_float(node.dtype)) return std::nullopt;
        Maybe found;
        if (node.kind == NodeKind::constant) found = constant_value(node).as_int();
        if (is_needed_ && (node.kind == NodeKind::input || node.kind == NodeKind::opaque)) {
            if (const std::optional<Scalar> number = cx_.fixed_value(id)) found = number->as_int();
        }
        if (node.kind == NodeKind::dim) found = size(DimParts(node).array, DimParts(node).axis);
        if (node.kind == NodeKind::elementwise) {
            std::vector<Scalar> operands;
            for (const NodeId operand : node.operands) {
                const Maybe own = value(operand);
                if (!own) return std::nullopt;
                operands.push_back(Scalar::of_int(*own, g_.dtype(operand)));
            }
            found = evaluate(node.op, node.dtype, operands).as_int();
        }
        if (found) fixed_[id] = *found;
        return found;
    }

private:
    Maybe size(NodeId x, int axis) {
        const auto deeper = cx_.descend();
        if (const auto known = sizes_.find({x, axis}); known != sizes_.end()) return known->second;
        return sizes_[{x, axis}] = find_size(g_[x], axis);
    }

    Maybe size_of_argument(const Node& input, int axis) {
        const std::vector<SlotId>& arguments = g_.program.arguments;
        const std::size_t argument =
            std::ranges::find(arguments, input_index(input)) - arguments.begin();
        std::size_t slot = argument;
        for (const Checked::Input& own : cx_.checked.inputs) {
            if (slot >= own.description.slot_count()) {
                slot -= own.description.slot_count();
                continue;
            }
            const Maybe found =
                cx_.request.environment.peek_size(own.variable, slot, axis, is_needed_);
            if (found) pins.push_back({argument, Scalar::of_int(*found), axis});
            return found;
        }
        return std::nullopt;
    }

    Maybe broadcast_size(const Node& node, NodeSpan operands, int axis) {
        for (const NodeId operand : operands) {
            const int own = axis - (node.rank - g_.rank(operand));
            if (const Maybe found = own < 0 ? 1 : size(operand, own); found != 1) return found;
        }
        return 1;
    }

    static Maybe sum(Maybe a, Maybe b) { return a && b ? Maybe(*a + *b) : std::nullopt; }

    Maybe find_size(const Node& node, int axis) {
        using enum NodeKind;
        const NodeKind kind = node.kind;
        if (kind == input) return size_of_argument(node, axis);
        if (kind == table) return TableParts(node).shape[axis];
        if (kind == iota || kind == broadcast || kind == reshape)
            return value(sizes_of(node)[axis]);
        if (kind == elementwise || kind == stretch || kind == position || kind == loop)
            return broadcast_size(node, node.operands, axis);
        if (kind == gather) return broadcast_size(node, GatherParts(node).positions, axis);
        if (kind == slice && SliceParts(node).axis == axis)
            return value(SliceParts(node).range.count);
        if (kind == sort && axis == node.rank - 1) return value(SortParts(node).count);
        if (kind == windows && axis == node.rank - 1) return value(WindowsParts(node).length);
        if (kind == rearrange) {
            const auto own = static_cast<int>(RearrangeParts(node).axes[axis]);
            return own < 0 ? 1 : size(source_of(node), own);
        }
        if (kind == reduce) {
            for (const std::int64_t reduced : FoldParts(node).axes) axis += reduced <= axis ? 1 : 0;
        } else if (kind == concat && ConcatParts(node).axis == axis) {
            Maybe total = 0;
            for (const NodeId piece : node.operands) total = sum(total, size(piece, axis));
            return total;
        } else if (kind == pad && PadParts(node).axis == axis) {
            return sum(size(source_of(node), axis),
                       sum(value(PadParts(node).before), value(PadParts(node).after)));
        } else if (kind == group_reduce || kind == fourier ||
                   (kind == windows && WindowsParts(node).axis == axis)) {
            return std::nullopt;
        }
        return size(node.operands[0], axis);
    }

    Context& cx_;
    const GraphBuilder& g_;
    FixedSizes& fixed_;
    bool is_needed_;
    std::map<std::pair<NodeId, int>, Maybe> sizes_;
};

}  // namespace

std::optional<std::int64_t> fix_size(Context& cx, NodeId size, FixedSizes& fixed) {
    SizeSearch search(cx, fixed, true);
    const Maybe found = search.value(size);
    std::ranges::copy(search.pins, std::back_inserter(cx.checked.pins));
    return found;
}

std::optional<std::int64_t> fix_size_if_small(Context& cx, NodeId size, std::int64_t most) {
    FixedSizes fixed;
    SizeSearch search(cx, fixed, false);
    const Maybe found = search.value(size);
    if (!found) return std::nullopt;
    if (*found > most && search.pins.size() == 1 && search.pins[0].value.as_int() == *found) {
        search.pins[0].value = Scalar::of_int(most + 1);
        search.pins[0].is_least = true;
    }
    std::ranges::copy(search.pins, std::back_inserter(cx.checked.pins));
    return *found > most ? std::nullopt : found;
}

}  // namespace gk::check
