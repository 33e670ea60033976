// Sorting and selecting, and the indexing that goes with them. stdlib/order.gk builds on these.
#include <algorithm>
#include <numeric>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/indexing.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// In the type that they are stored in, so that halves are compared as they are rounded.
ir::Sorted sorted_rows(Context& cx, const Array& x, const ir::SortOptions& options) {
    ir::GraphBuilder& g = cx.graph;
    NodeId keys = stored(cx, x);
    // The sort knows only floats that have an infinity.
    if (is_float(x.type.dtype) && size_of(x.type.dtype) == 1)
        keys = g.cast(g.cast(keys, DType::f32), DType::bf16);
    ir::Sorted sorted = g.sort(keys, options);
    sorted.keys = g.cast(sorted.keys, working_type(x.type.dtype));
    return sorted;
}

Type without_twins(Type type) {
    type.twins.reset();
    return type;
}

int axis_or_last(Context& cx, const Value& axis, int rank) {
    if (rank == 0) cx.fail(ErrorKind::rank, "this works along an axis, and a scalar has none");
    return axis.as<None>() != nullptr ? rank - 1 : axis_argument(cx, axis, rank);
}

/// The values and their positions.
Tuple sorted_along(Context& cx, const Array& x, int axis, const ir::SortOptions& options) {
    ir::GraphBuilder& g = cx.graph;
    ir::Attributes swapped(x.rank);
    std::iota(swapped.begin(), swapped.end(), 0);
    std::swap(swapped[axis], swapped.back());
    const Type type = without_twins(x.type);
    const ir::Sorted sorted =
        sorted_rows(cx, cx.array(g.rearrange(x.node, swapped), type), options);
    return {{cx.array(g.rearrange(sorted.keys, swapped), type),
             cx.typed(g.rearrange(sorted.positions, swapped))}};
}

Tuple sort(Context& cx, const Arguments& a) {
    const Array x = a.data(0);
    return sorted_along(cx, x, axis_or_last(cx, a[1], x.rank),
                        {.is_descending = flag_argument(cx, a[2], "descending")});
}

Value top_k(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = a.data(0);
    const NodeId k = a.integer(1);
    const int axis = axis_or_last(cx, a[2], x.rank);
    const NodeId length = g.dim(x.node, axis);
    cx.require(
        g.both(g.apply(Op::greater_equal, {k, g.integer(0)}), g.apply(Op::less_equal, {k, length})),
        ErrorKind::value, "'top_k' needs a k from 0 to the axis's length, {}, and not {}",
        {length, k});
    const bool largest = !a.has(3) || flag_argument(cx, a[3], "largest");
    return sorted_along(cx, x, axis, {.is_descending = largest, .count = k});
}

Value as_rows(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = a.data(0);
    ir::Attributes along = axes_argument(cx, a[1], x.rank);
    std::ranges::sort(along);
    const bool keeps = flag_argument(cx, a[2], "keepdims");
    ir::Attributes order;
    Nodes sizes;
    Nodes merged;
    for (int axis = 0; axis < x.rank; ++axis) {
        const bool is_merged = std::ranges::count(along, axis) > 0;
        (is_merged ? merged : sizes).push_back(g.dim(x.node, axis));
        if (!is_merged) order.push_back(axis);
    }
    order.insert(order.end(), along.begin(), along.end());
    sizes.push_back(g.product(merged));
    NodeId rows = g.rearrange(x.node, order);
    if (along.size() != 1) rows = g.reshape(rows, sizes);
    for (const std::int64_t axis : keeps ? along : ir::Attributes{})
        rows = g.expand(rows, 1, static_cast<int>(axis));
    return cx.array(rows, without_twins(x.type));
}

Value at_ranks(Context& cx, const Arguments& a) {
    const Array x = a.data(0);
    const NodeId ranks = cx.graph.cast(a.array(1).node, DType::i64);
    return cx.array(sorted_rows(cx, x, {.ranks = ranks}).keys, without_twins(x.type));
}

Value take_along_axis(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = a.data(0);
    const Array index = a.array(1);
    const int along = axis_or_last(cx, a[2], x.rank);
    if (index.rank != x.rank) {
        cx.fail(ErrorKind::rank,
                fmt::format("'take_along_axis' needs positions of x's rank, {}, and not of rank {}",
                            x.rank, index.rank),
                "i[:, None] adds an axis, as keepdims=true does for argmax");
    }
    Nodes positions;
    for (int axis = 0; axis < x.rank; ++axis) {
        const NodeId size = g.dim(x.node, axis);
        positions.push_back(axis == along ? checked_position(cx, index, size)
                                          : g.along(g.iota(size), axis, x.rank));
    }
    return cx.array(g.gather(x.node, positions), without_twins(x.type));
}

Value nonzero(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = a.data(0);
    if (x.rank == 0) cx.fail(ErrorKind::rank, "'nonzero' gives positions, and a scalar has none");
    const Nodes sizes = g.shape(x.node);
    const NodeId count = g.product(sizes);
    const NodeId chosen = cast(cx, x, DType::boolean).node;
    const Selector mask{Selector::Kind::index,
                        cx.typed(x.rank == 1 ? chosen : g.reshape(chosen, {count}))};
    NodeId rest = read_part(cx, cx.typed(g.iota(count)), {mask}).node;
    Tuple positions{std::vector<Value>(x.rank)};
    for (int axis = x.rank - 1; axis > 0; --axis) {
        positions.items[axis] = cx.typed(g.apply(Op::modulo, {rest, sizes[axis]}));
        rest = g.apply(Op::floor_divide, {rest, sizes[axis]});
    }
    positions.items[0] = cx.typed(rest);
    return positions;
}

}  // namespace

std::vector<Builtin> sort_builtins() {
    using enum Place;
    constexpr std::string_view in_order = "x, *, axis=-1, descending=false";
    return {
        {"sort", in_order, arrays,
         [](Context& cx, const Arguments& a) { return sort(cx, a).items[0]; },
         "x in order along an axis. Equal elements keep their order, and NaN is the greatest."},
        {"argsort", in_order, arrays,
         [](Context& cx, const Arguments& a) { return sort(cx, a).items[1]; },
         "the position in x of each element of sort(x)."},
        {"top_k", "x, k, *, axis=-1, largest=true", arrays, top_k,
         "the k greatest elements along an axis, or the least, and their positions. They come in "
         "order, and the earlier of equal ones first."},
        {"take_along_axis", "x, i, *, axis=-1", arrays, take_along_axis,
         "the elements of x at the positions i along one axis. The other axes broadcast."},
        {"nonzero", "x", kernels, nonzero,
         "the positions of the elements that are not 0, as a tuple with a vector for each axis."},
        {"_as_rows", "x, axis, keepdims", anywhere, as_rows,
         "x in the shape of its reduction, with a last axis for all that is reduced."},
        {"_at_ranks", "rows, ranks", arrays, at_ranks,
         "sort(rows) at those valid places along the last axis. An empty row gives 0."},
    };
}

}  // namespace gk::check
