#include "compiler/ir/node_parts.hpp"

namespace gk::ir {
namespace {

const Node* expect(const Node& node, bool is_right_kind) {
    if (!is_right_kind) unexpected(node);
    return &node;
}

const Node* expect(const Node& node, NodeKind kind) { return expect(node, node.kind == kind); }

NodeSpan operands_from(const Node& node, std::size_t first) {
    return NodeSpan(node.operands).subspan(first);
}

int axis_of(const Node& node) { return static_cast<int>(node.attributes[0]); }

Range range_at(const Node& node, std::size_t first) {
    return {node.operands[first], node.operands[first + 1], node.operands[first + 2]};
}

Combiner combiner_of(const Node& node) { return static_cast<Combiner>(node.attributes[0]); }

}  // namespace

NodeId source_of(const Node& node) {
    using enum NodeKind;
    const NodeKind kind = node.kind;
    return expect(node, (is_index_map(kind) && kind != concat) || kind == scatter ||
                            kind == opaque || kind == assertion)
        ->operands[0];
}

std::uint32_t input_index(const Node& node) { return expect(node, NodeKind::input)->attributes[0]; }

Scalar constant_value(const Node& node) {
    return {node.dtype,
            static_cast<std::uint64_t>(expect(node, NodeKind::constant)->attributes[0])};
}

bool is_preference(const Node& node) { return !expect(node, NodeKind::opaque)->attributes.empty(); }

NodeSpan sizes_of(const Node& node) {
    if (node.kind == NodeKind::iota) return node.operands;
    return operands_from(
        *expect(node, node.kind == NodeKind::broadcast || node.kind == NodeKind::reshape), 1);
}

TableParts::TableParts(const Node& node)
    : dtype(expect(node, NodeKind::table)->dtype),
      shape(std::span(node.attributes).first(node.rank)),
      bits(std::span(node.attributes).subspan(node.rank)) {}

std::vector<Scalar> TableParts::elements() const {
    std::vector<Scalar> all;
    for (const std::int64_t element : bits)
        all.push_back({dtype, static_cast<std::uint64_t>(element)});
    return all;
}

DimParts::DimParts(const Node& node)
    : array(expect(node, NodeKind::dim)->operands[0]), axis(axis_of(node)) {}

PositionParts::PositionParts(const Node& node)
    : index(expect(node, NodeKind::position)->operands[0]),
      size(node.operands[1]),
      guard(node.operands[2]),
      counts_from_end(node.attributes[0] != 0) {}

RearrangeParts::RearrangeParts(const Node& node)
    : source(expect(node, NodeKind::rearrange)->operands[0]), axes(node.attributes) {}

SliceParts::SliceParts(const Node& node)
    : source(expect(node, NodeKind::slice)->operands[0]),
      axis(axis_of(node)),
      range(range_at(node, 1)) {}

ConcatParts::ConcatParts(const Node& node)
    : pieces(expect(node, NodeKind::concat)->operands), axis(axis_of(node)) {}

PadParts::PadParts(const Node& node)
    : source(expect(node, NodeKind::pad)->operands[0]),
      axis(axis_of(node)),
      before(node.operands[1]),
      after(node.operands[2]),
      mode(static_cast<PadMode>(node.attributes[1])) {
    if (mode == PadMode::constant) filler = node.operands[3];
}

WindowsParts::WindowsParts(const Node& node)
    : source(expect(node, NodeKind::windows)->operands[0]),
      axis(axis_of(node)),
      length(node.operands[1]) {}

GatherParts::GatherParts(const Node& node)
    : source(expect(node, NodeKind::gather)->operands[0]), positions(operands_from(node, 1)) {}

UpdateParts::UpdateParts(const Node& node)
    : base(expect(node, NodeKind::update)->operands[0]), value(node.operands[1]) {
    for (int axis = 0; axis < node.rank; ++axis) ranges.push_back(range_at(node, 2 + 3 * axis));
}

FoldParts::FoldParts(const Node& node)
    : combiner(combiner_of(*expect(node, is_fold(node.kind)))),
      axes(std::span(node.attributes).subspan(1)),
      arrays(node.operands) {
    if (node.kind == NodeKind::group_reduce) offsets = arrays.back();
    // A further attribute marks a scan that restarts.
    if (node.kind == NodeKind::scan && axes.size() > 1) {
        restarts = arrays.back();
        axes = axes.first(1);
    }
    if (node.kind == NodeKind::reduce && combiner == Combiner::sum && arrays.size() > 1)
        estimate = arrays.back();
    if (offsets || restarts || estimate) arrays = arrays.first(arrays.size() - 1);
    if (combiner != Combiner::custom) return;
    const NodeSpan all = arrays;
    const std::size_t count = all.size() / (node.kind == NodeKind::scan ? 4 : 5);
    arrays = all.first(count);
    earlier = all.subspan(count, count);
    later = all.subspan(2 * count, count);
    combined = all.subspan(3 * count, count);
    identity = all.subspan(4 * count);
}

ScatterParts::ScatterParts(const Node& node)
    : combiner(combiner_of(*expect(node, NodeKind::scatter))),
      base(node.operands[0]),
      values(node.operands[1]),
      guard(node.operands[2]),
      positions(operands_from(node, 3)),
      guard_and_positions(operands_from(node, 2)),
      needs_base(node.attributes.size() == 1) {}

SortParts::SortParts(const Node& node)
    : keys(expect(node, NodeKind::sort)->operands[0]),
      count(node.operands[1]),
      limit(node.operands[2]),
      is_descending(node.attributes[0] != 0),
      gives_positions(node.attributes[1] != 0) {
    if (node.operands.size() > 3) ranks = node.operands[3];
}

FourierParts::FourierParts(const Node& node)
    : kind(static_cast<FourierKind>(expect(node, NodeKind::fourier)->attributes[0])),
      source(node.operands[0]),
      length(node.operands[1]),
      count(node.operands[2]) {}

LoopParts::LoopParts(const Node& node) : LoopParts(expect(node, NodeKind::loop)->operands) {}

LoopParts::LoopParts(std::span<const std::uint32_t> operands)
    : initial(operands.first(operands.size() / 3)),
      variables(operands.subspan(initial.size(), initial.size())),
      next(operands.subspan(2 * initial.size(), initial.size())),
      condition(operands.back()) {}

bool is_stoppable(const Node& loop) { return expect(loop, NodeKind::loop)->attributes[0] != 0; }

ResultParts::ResultParts(const Node& node)
    : whole(expect(node, NodeKind::result)->operands[0]), index(node.attributes[0]) {}

RequireParts::RequireParts(const Node& node)
    : condition(expect(node, NodeKind::require)->operands[0]),
      shown(operands_from(node, 1)),
      error(static_cast<dsl::ErrorKind>(node.attributes[0])) {}

PrintParts::PrintParts(const Node& node)
    : guard(expect(node, NodeKind::print)->operands[0]), values(operands_from(node, 1)) {}

GradientParts::GradientParts(const Node& node)
    : y(expect(node, NodeKind::gradient)->operands[0]),
      marks(operands_from(node, 1)),
      index(node.attributes[0]) {}

}  // namespace gk::ir
