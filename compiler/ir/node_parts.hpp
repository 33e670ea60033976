// The operands and attributes of each kind of node, by name: `SliceParts(node).step`.
//
// Each throws std::logic_error for a node of another kind. Its spans point into the node's lists,
// and stay good while more nodes are added to the graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/fourier_kind.hpp"
#include "compiler/ir/node.hpp"

namespace gk::ir {

using NodeSpan = std::span<const NodeId>;
using AxisSpan = std::span<const std::int64_t>;

/// What an index map, a `scatter`, an `opaque` or an `assertion` is of. Not for a `concat`.
NodeId source_of(const Node& node);
/// Of an `input`: a slot of the program, or an index into the segment's inputs.
std::uint32_t input_index(const Node& node);
Scalar constant_value(const Node& node);
/// Whether the `opaque` is a `bool` that chooses a short cut. A plan for all sizes takes it as
/// false.
bool is_preference(const Node& node);
/// Of an `iota`, a `broadcast` or a `reshape`: the result's sizes.
NodeSpan sizes_of(const Node& node);

struct TableParts {
    explicit TableParts(const Node& node);
    [[nodiscard]] std::vector<Scalar> elements() const;

    DType dtype;
    std::span<const std::int64_t> shape;
    std::span<const std::int64_t> bits;  ///< of each element, row-major
};

struct DimParts {
    explicit DimParts(const Node& node);

    NodeId array;
    int axis;
};

/// The three operands broadcast together, and give a position from 0 to size - 1. An index out of
/// range gives 0, and is an error where `guard` holds.
struct PositionParts {
    explicit PositionParts(const Node& node);

    NodeId index, size, guard;
    bool counts_from_end;  ///< a negative index does
};

struct RearrangeParts {
    explicit RearrangeParts(const Node& node);

    NodeId source;
    /// For each axis of the result, an axis of the source or -1 for a new one. Those that are left
    /// out have size 1.
    AxisSpan axes;
};

/// Positions along an axis, all in range unless `count` is 0. The three are host i64 nodes.
struct Range {
    NodeId start, step, count;
};

struct SliceParts {
    explicit SliceParts(const Node& node);

    NodeId source;
    int axis;
    Range range;
};

struct ConcatParts {
    explicit ConcatParts(const Node& node);

    NodeSpan pieces;
    int axis;
};

struct PadParts {
    explicit PadParts(const Node& node);

    NodeId source;
    int axis;
    NodeId before, after;  ///< how many elements are added
    PadMode mode;
    std::optional<NodeId> filler;  ///< the scalar of PadMode::constant
};

/// The window becomes a new last axis.
struct WindowsParts {
    explicit WindowsParts(const Node& node);

    NodeId source;
    int axis;
    NodeId length;
};

struct GatherParts {
    explicit GatherParts(const Node& node);

    NodeId source;
    /// An i64 array of valid positions for each axis of the source. They broadcast together, and
    /// give the result's shape. An axis that is taken whole gets a rearranged `iota`.
    NodeSpan positions;
};

struct UpdateParts {
    explicit UpdateParts(const Node& node);

    NodeId base;
    NodeId value;               ///< has the base's rank, and broadcasts to the counts
    std::vector<Range> ranges;  ///< of the part that is replaced, for each axis
};

/// Of a `reduce` or a `scan`, whose arrays are not halves. A reduction drops its axes, and gives
/// the identity for no elements. A scan is inclusive, and keeps its one axis. The result has the
/// type of the last array, or is i64 for argmin and argmax.
///
/// A `group_reduce` is a reduction of axis 0, by any combiner but `deviation`, which keeps that
/// axis for the groups. Its positions count from the array's start, and are 0 for a group in which
/// nothing beats the identity.
struct FoldParts {
    explicit FoldParts(const Node& node);

    Combiner combiner;
    AxisSpan axes;    ///< ascending
    NodeSpan arrays;  ///< of one shape
    /// Only Combiner::custom has these, one for each array: `variable`s for the earlier and the
    /// later element, what they combine to, and for a reduction the scalar identities.
    NodeSpan earlier, later, combined, identity;
    /// Of a `group_reduce`: a vector of any integers, with one more than there are groups. Unless
    /// they ascend within the axis, the result's elements mean nothing.
    std::optional<NodeId> offsets;
    /// Of some scans: a `bool` that broadcasts to the arrays, and is true where one starts afresh.
    std::optional<NodeId> restarts;
    /// Of some float sums, which only the planner makes: the result, except where it is NaN. Only
    /// there are the terms added up.
    std::optional<NodeId> estimate;
};

/// Where `guard` holds, the value is combined into that place of a copy of the base. The type has
/// 32 or 64 bits, or else the combiner is `replace`.
struct ScatterParts {
    explicit ScatterParts(const Node& node);

    Combiner combiner;
    NodeId base, values, guard;
    NodeSpan positions;            ///< valid ones, for each axis of the base
    NodeSpan guard_and_positions;  ///< these broadcast together, and the values to them
    /// False if no place that gets no value is ever used, so that the base need not be copied.
    bool needs_base;
};

/// Puts each row along the last axis in order. That order is stable in both directions; NaN is the
/// greatest, and -0 equals 0. The keys are not `bool`, and are of the type that they are stored in.
struct SortParts {
    explicit SortParts(const Node& node);

    NodeId keys;
    /// The host i64 that is the result's last size. Without `ranks`, the result is that many from
    /// the start of the order, which has at least so many.
    NodeId count;
    /// A host i64. Unless it is 0, the keys are integers from 0 to just short of it.
    NodeId limit;
    /// Places in the order: a `broadcast` of i64 with the result's shape. They are valid, but for
    /// an empty row, which gives 0. A zero or a NaN that is found by rank may have either sign.
    std::optional<NodeId> ranks;
    bool is_descending;
    bool gives_positions;  ///< as i64, in place of the keys themselves
};

/// The rows of the source have the size that the kind and the length call for, which is not 0.
/// FourierKind::to_real ignores the imaginary parts that the spectrum of a real row cannot have.
struct FourierParts {
    explicit FourierParts(const Node& node);

    FourierKind kind;
    NodeId source;
    NodeId length;
    NodeId count;  ///< the size of the result's last axis
};

/// For each element, `while condition { variables = next }`. All the operands broadcast together.
struct LoopParts {
    explicit LoopParts(const Node& node);
    /// A kernel's loop has its operands in the same order.
    explicit LoopParts(std::span<const std::uint32_t> operands);

    std::span<const std::uint32_t> initial, variables, next;
    std::uint32_t condition;
};

/// Whether a `loop` may run so long that it must heed a request to stop.
bool is_stoppable(const Node& loop);

struct ResultParts {
    explicit ResultParts(const Node& node);

    NodeId whole;  ///< a `loop`, or a custom `reduce` or `scan`
    std::size_t index;
};

/// Fails unless the host `bool` is true. The node's `text` is the message, with each "{}" in it
/// replaced by the next host scalar.
struct RequireParts {
    explicit RequireParts(const Node& node);

    NodeId condition;
    NodeSpan shown;
    dsl::ErrorKind error;
};

/// Writes a line where `guard` holds: the node's `text`, with a value in place of each `gap`.
struct PrintParts {
    static constexpr char gap = '\0';

    explicit PrintParts(const Node& node);

    /// A scalar, unless there is a line for each element. The values then have its shape.
    NodeId guard;
    NodeSpan values;
};

/// The derivative of the float scalar `y` by `marks[index]`, whose type and shape it has. The nodes
/// that differ only in `index` share one sweep.
struct GradientParts {
    explicit GradientParts(const Node& node);

    NodeId y;
    NodeSpan marks;
    std::size_t index;
};

}  // namespace gk::ir
