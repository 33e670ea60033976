// One operation of the graph, and the table of its kinds.
//
// A node keeps its operands and attributes in two plain lists, so that it can be hashed, copied and
// walked whatever its kind. What each place in those lists means is known to two files alone:
// graph_builder.cpp fills them, and node_parts.hpp reads them by name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op.hpp"
#include "compiler/ir/site.hpp"

namespace gk::ir {

using NodeId = std::uint32_t;
using Nodes = std::vector<NodeId>;
using Attributes = std::vector<std::int64_t>;

/// A size is a host i64 node. The checker proves, or guards by an earlier `require`, everything
/// that a comment here or in node_parts.hpp takes for granted. Only operands that do not broadcast,
/// and parts of a `concat` that disagree, are left for the planner to report.
///
/// A switch over these has no `default`, so that the compiler lists what a new kind must be given.
enum class NodeKind : std::uint8_t {
    input,     ///< a value that comes into the program or the segment
    constant,  ///< a host scalar
    table,     ///< a constant array
    opaque,    ///< its source, a host scalar, whose value code must not be specialised on
    dim,       ///< the size of an axis, for which no element is read
    iota,      ///< the i64 vector 0, 1, ...

    elementwise,  ///< `op` of all its operands, broadcast together
    stretch,   ///< its source, broadcast together with other operands whose elements don't matter
    position,  ///< an index, checked against a size

    rearrange,  ///< its source, with axes moved, added and dropped
    broadcast,  ///< its source, repeated to fill a shape
    reshape,    ///< its source's elements in another shape
    slice,      ///< evenly spaced elements along an axis
    concat,     ///< arrays joined along an axis
    pad,        ///< its source, made longer at both ends of an axis
    windows,    ///< each run of neighbours along an axis
    gather,     ///< the elements at given positions
    update,     ///< its source, with a slice replaced

    reduce,   ///< elements combined along axes
    scan,     ///< the running combination along an axis
    scatter,  ///< its source, with values combined into given positions
    fourier,  ///< a Fourier transform along its source's last axis
    sort,     ///< the elements of each row in order, or their positions

    group_reduce,  ///< the rows between each two offsets, combined

    variable,  ///< a scalar bound by the `loop`, `reduce` or `scan` that lists it
    loop,      ///< a fn's loop, which each element goes round by itself
    result,    ///< one value of a node that has several

    require,    ///< a check on the host
    assertion,  ///< fails unless all of its source is true, with `text` as the whole message
    print,      ///< shows values, for debugging. Cutting a program into segments takes it out

    mark,           ///< its source, as an array of its own that a gradient can be taken by
    stop_gradient,  ///< its source, with the derivative 0
    gradient,       ///< a derivative, which `expand_gradients` replaces by ordinary nodes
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
    Op op = Op::cast;                    ///< of `elementwise`
    MathMode math = MathMode::standard;  ///< an `exact` reduction of few terms takes them in order
    /// A scalar that the host computes: a constant, a size, an untyped argument, or foldable
    /// elementwise work on such. Its operands are host too, except that of a `dim`.
    bool host = false;
    SiteId site = no_site;
    std::string text;  ///< of a node that has an effect; for a `position`, what to call the index
};

std::string_view name_of(NodeKind kind);
std::string_view name_of(Combiner combiner);

inline bool is_operation(const Node& node, Op op) {
    return node.kind == NodeKind::elementwise && node.op == op;
}
/// Whether each element is one of its source's, and nothing is read to find which.
bool is_view(NodeKind kind);
/// Whether it only moves elements about, and so has its source's type. All views do.
bool is_index_map(NodeKind kind);
/// Whether it is its source to all but the gradient pass.
constexpr bool is_marker(NodeKind kind) {
    return kind == NodeKind::mark || kind == NodeKind::stop_gradient;
}
/// Whether `FoldParts` reads it.
constexpr bool is_fold(NodeKind kind) {
    return kind == NodeKind::reduce || kind == NodeKind::scan || kind == NodeKind::group_reduce;
}
/// These take effect though nothing uses them.
constexpr bool has_effect(NodeKind kind) {
    return kind == NodeKind::require || kind == NodeKind::assertion || kind == NodeKind::print;
}
constexpr bool gives_position(Combiner combiner) {
    return combiner == Combiner::argmin || combiner == Combiner::argmax;
}

/// Of a sum, a product, a minimum or a maximum: its value over no elements.
Scalar identity_of(Combiner combiner, DType type);
/// Of those four: how two elements combine.
Op operation_of(Combiner combiner);

/// Throws std::logic_error, for a node that cannot have come this way.
[[noreturn]] void unexpected(const Node& node);

}  // namespace gk::ir
