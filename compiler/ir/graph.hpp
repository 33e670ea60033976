// The typed graph: pure array operations with fixed element types and ranks.
//
// Sizes are not types. They are `host` nodes, ordinary i64 scalars that the planner evaluates when
// it knows the arguments. Operands precede their users, so ids are a topological order.
//
// A fn's branches are `select`s and its loops are `loop` nodes, so a fn is elementwise work like
// any other. A node lies inside a loop exactly when it depends on one of the loop's variables.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/op.hpp"
#include "compiler/ir/site.hpp"

namespace gk::ir {

using NodeId = std::uint32_t;

/// Each kind lists (operands) and [attributes]. "Sizes" are host i64 nodes. The checker proves, or
/// guards by an earlier `require`, everything that a comment here takes for granted. Only operands
/// that do not broadcast, and parts of a `concat` that disagree, are left for the planner to
/// report.
enum class NodeKind : std::uint8_t {
    input,     ///< [index]: a slot of the program, or an input of the segment
    constant,  ///< [bits of a Scalar]; always host
    table,     ///< [sizes..., then the bits of each element, row-major]: a constant array
    opaque,    ///< (host scalar): the same value, which code must not be specialised on
    dim,       ///< (x) [axis]: host; reads no element of x
    iota,      ///< (size): the i64 vector 0, 1, ...

    elementwise,  ///< (operands of `op`...), broadcast together
    /// (x, others...): x, broadcast together with others whose elements don't matter. With an
    /// attribute it is a marker for gradients, which compiler/passes/gradient.hpp makes.
    stretch,
    /// (i64 index, size, bool guard) [1 if negatives count from the end], broadcast together: the
    /// position in 0..size-1. An index out of range gives 0, and is an error where `guard` holds.
    position,

    /// (x) [for each axis of the result, an axis of x or -1 for a new one]. Those left out have
    /// size 1.
    rearrange,
    broadcast,  ///< (x, sizes...)
    reshape,    ///< (x, sizes...)
    slice,      ///< (x, start, step, count) [axis]: all in range unless count is 0
    concat,     ///< (parts...) [axis]
    pad,        ///< (x, before, after, and for PadMode::constant a scalar) [axis, PadMode]
    windows,    ///< (x, length) [axis]: the window becomes a new last axis
    /// (x, one i64 array of valid positions for each axis of x). The positions broadcast together,
    /// and give the result's shape. An axis that is taken whole gets a rearranged `iota`.
    gather,
    /// (base, value, then start, step and count for each axis): base with that part replaced by
    /// value, which has base's rank and broadcasts to the counts.
    update,

    /// (x) [Combiner, axes...] with the axes ascending and removed from the result, which has x's
    /// type, or i64 for argmin and argmax. No elements give the identity. x is not f16 or bf16.
    /// Combiner::custom over k arrays of one shape has the operands (k arrays, k + k `variable`s
    /// for the earlier and the later element, k combined values, k scalar identities).
    reduce,
    scan,  ///< as `reduce`, inclusive, along one axis that stays, and with no identities
    /// (base, values, bool guard, valid positions for each axis of base) [Combiner]. All but base
    /// broadcast together. Where guard holds, the value is combined into that place of a copy of
    /// base. The type has 32 or 64 bits, or else the combiner is `replace`.
    scatter,

    variable,  ///< [serial number]: a scalar bound by the `loop`, `reduce` or `scan` that lists it
    /// (k initial values, k `variable`s, k next values, condition) [1 if it may run so long that it
    /// must heed a request to stop], broadcast together: for each element,
    /// `while condition { variables = next values }`.
    loop,
    result,  ///< (a `loop`, or a custom `reduce` or `scan`) [i]: its i-th value

    /// (host bool, host scalars...) [dsl::ErrorKind]: fails unless true, with `text` as the message
    /// and each "{}" in it replaced by the next scalar.
    require,
    assertion,  ///< (bool array): fails unless all are true, with `text` as the whole message
};

enum class PadMode : std::uint8_t { constant, edge, reflect, wrap };

enum class Combiner : std::uint8_t {
    sum,
    product,
    minimum,  ///< on `bool`, "all"
    maximum,  ///< on `bool`, "any"
    argmin,   ///< the row-major position among the reduced axes
    argmax,
    deviation,  ///< the sum of squared distances from the mean, of floats
    replace,    ///< scatters only, to places that are all different
    custom,
    /// Scans only, over (a, b) of one shape: y[i] = a[i] * y[i - 1] + b[i], from 0. The result has
    /// b's type, and a has it too or is f64.
    recurrence,
};

struct Node {
    NodeKind kind = NodeKind::constant;
    DType dtype = DType::i64;
    int rank = 0;
    std::vector<NodeId> operands;
    std::vector<std::int64_t> attributes;
    Op op = Op::cast;  ///< of `elementwise`
    MathMode math = MathMode::standard;
    /// A scalar that the host computes: a constant, a size, an untyped argument, or foldable
    /// elementwise work on such. Its operands are host too, except that of a `dim`.
    bool host = false;
    SiteId site = no_site;
    std::string text;  ///< of `require` and `assertion`; for a `position`, what to call the index
};

/// `require` and `assertion` take effect though nothing uses them.
constexpr bool has_effect(NodeKind kind) {
    return kind == NodeKind::require || kind == NodeKind::assertion;
}

using Graph = std::vector<Node>;

/// The operands of a `loop`, by role.
struct LoopParts {
    explicit LoopParts(std::span<const std::uint32_t> operands)
        : initial(operands.first(operands.size() / 3)),
          variables(operands.subspan(initial.size(), initial.size())),
          next(operands.subspan(2 * initial.size(), initial.size())),
          condition(operands.back()) {}

    std::span<const std::uint32_t> initial, variables, next;
    std::uint32_t condition;
};

/// The operands of a `reduce` or a `scan`, by role. Only a custom one has more than `arrays`.
struct FoldParts {
    explicit FoldParts(const Node& node);

    Combiner combiner;
    std::span<const std::int64_t> axes;
    std::span<const NodeId> arrays, earlier, later, combined, identity;
};

/// For each node, the variables that it uses and does not itself bind, ascending.
std::vector<std::vector<NodeId>> free_variables(const Graph& graph);

}  // namespace gk::ir
