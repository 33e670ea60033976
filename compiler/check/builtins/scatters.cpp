#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/indexing.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/storing.hpp"
#include "compiler/check/types.hpp"
#include "compiler/ir/groups.hpp"

namespace gk::check {
namespace {

using ir::Combiner;

Array scatter(Context& cx, const Array& base, Combiner combiner, const Array& index,
              const Array& values, bool from_end) {
    ir::GraphBuilder& g = cx.graph;
    if (base.rank == 0) cx.fail(ErrorKind::rank, "a scalar has no places to scatter into");
    if (values.rank > index.rank + base.rank - 1) {
        cx.fail(ErrorKind::rank,
                fmt::format("the values have rank {}, but the index and a row together only {}",
                            values.rank, index.rank + base.rank - 1));
    }
    const NodeId rows = checked_position(cx, index, g.dim(base.node, 0), from_end);
    return store_into(cx, base, values, [&](const Array& into, const Array& parts) {
        // Atomics work on 32 bits and more, and narrowing afterwards wraps as each step would have.
        const DType type = g.dtype(into.node);
        const DType atomic = size_of(type) < 4 ? DType::i32 : type;
        return g.cast(g.scatter(g.cast(into.node, atomic), combiner, g.cast(parts.node, atomic),
                                cx.guard, row_positions(g, into.node, rows)),
                      type);
    });
}

auto scattering(Combiner combiner) {
    return [=](Context& cx, const Arguments& a) -> Value {
        return scatter(cx, a.array(0), combiner, a.array(1), a.array(2), true);
    };
}

/// In the type that they are added in. Without any, each element counts 1.
Array weights_argument(Context& cx, const Arguments& a, std::size_t i) {
    const Array weights = a.has(i) ? a.data(i) : cx.typed(cx.graph.integer(1));
    if (is_eight_bit_float(weights.type.dtype)) return convert(cx, weights, {DType::f32});
    const bool widens = !is_inexact(weights.type.dtype) && weights.type.dtype != DType::u64;
    return widens ? cast(cx, weights, DType::i64) : weights;
}

Value bincount(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array weights = weights_argument(cx, a, 2);
    const NodeId bins = g.broadcast(g.number(0, g.dtype(weights.node)),
                                    shape_argument(cx, cx.untyped(a.integer(1))));
    Array index = a.array(0);
    if (index.type.dtype == DType::boolean) index = cast(cx, index, DType::u8);
    const bool may_widen = weights.type.twins.has_value();
    const Type type = may_widen ? Type{.dtype = DType::f32, .origin = Origin::blank} : weights.type;
    return scatter(cx, cx.array(bins, type), Combiner::sum, index, weights, false);
}

/// An f32 reaches an edge that rounds to it, so it stands for the top of its rounding interval.
NodeId top_of_rounding_interval(ir::GraphBuilder& g, NodeId x) {
    constexpr std::int64_t half_ulp = std::int64_t{1} << 28;
    const NodeId without_negative_zero = g.apply(Op::add, {x, g.number(0, DType::f32)});
    const NodeId bits =
        g.apply(Op::bitcast, DType::i64, {g.cast(without_negative_zero, DType::f64)});
    const NodeId upward = g.select(g.apply(Op::less, {x, g.number(0, DType::f32)}),
                                   g.integer(-half_ulp), g.integer(half_ulp));
    return g.apply(Op::bitcast, DType::f64, {g.apply(Op::add, {bits, upward})});
}

/// Bins as NumPy does, by edges in the data's own float type.
Value histogram(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Setting<ir::MathMode> unfused(g.math, ir::MathMode::exact);
    const Array data = a.array(0);
    const NodeId x = is_float(data.type.dtype) ? data.node : g.cast(data.node, DType::f64);
    const NodeId bins = a.integer(1);
    const auto bound = [&](std::size_t i) {
        if (a.array(i).rank != 0)
            cx.fail(ErrorKind::rank, "the bounds of 'histogram' must be scalars");
        return cx.on_host(g.cast(a.array(i).node, DType::f64));
    };
    const NodeId low = bound(2);
    const NodeId high = bound(3);
    const NodeId span = g.apply(Op::subtract, {high, low});
    cx.require(g.both(g.apply(Op::greater, {bins, g.integer(0)}),
                      g.apply(Op::less, {bins, g.integer(INT32_MAX)})),
               ErrorKind::value, "'histogram' needs from 1 to 2^31 bins, not {}", {bins});
    cx.require(g.both(g.apply(Op::less, {low, high}), g.apply(Op::isfinite, {span})),
               ErrorKind::value, "'histogram' needs finite bounds with lo < hi, not {} and {}",
               {low, high});

    const bool is_f32 = g.dtype(x) == DType::f32;
    const NodeId count = g.cast(bins, DType::f64);
    const NodeId offset = g.apply(Op::subtract, {is_f32 ? top_of_rounding_interval(g, x) : x, low});
    NodeId place = g.apply(Op::multiply, {offset, g.apply(Op::divide, {count, span})});
    if (!is_f32) {
        const NodeId nearest = g.apply(Op::round, {place});
        const NodeId edge = g.apply(
            Op::add, {g.apply(Op::multiply, {nearest, g.apply(Op::divide, {span, count})}), low});
        place = g.apply(Op::subtract, {nearest, g.cast(g.apply(Op::less, {x, edge}), DType::f64)});
    }
    const NodeId last = g.cast(g.apply(Op::subtract, {bins, g.integer(1)}), DType::u32);
    const NodeId bin = g.apply(Op::minimum, {g.cast(place, DType::u32), last});
    const NodeId inside = g.both(g.apply(Op::greater_equal, {x, g.cast(low, g.dtype(x))}),
                                 g.apply(Op::less_equal, {x, g.cast(high, g.dtype(x))}));
    const Array weights = weights_argument(cx, a, 4);
    if (weights.rank > data.rank)
        cx.fail(ErrorKind::rank, "the weights of 'histogram' have more axes than x");
    const NodeId empty = g.broadcast(g.number(0, g.dtype(weights.node)), {bins});
    return cx.array(
        g.scatter(empty, Combiner::sum, weights.node, inside, Nodes{g.cast(bin, DType::i64)}),
        weights.type);
}

}  // namespace

std::vector<Builtin> scatter_builtins() {
    using enum Place;
    constexpr std::string_view parameters = "base, index, values";
    return {
        {"scatter_add", parameters, arrays, scattering(Combiner::sum),
         "a copy of base with each values[k] added to base[index[k]]."},
        {"scatter_min", parameters, arrays, scattering(Combiner::minimum),
         "a copy of base with base[index[k]] lowered to each values[k]."},
        {"scatter_max", parameters, arrays, scattering(Combiner::maximum),
         "a copy of base with base[index[k]] raised to each values[k]."},
        {"bincount", "index, n, weights=None", arrays, bincount,
         "how often each of 0 to n-1 occurs, or the sum of its weights."},
        {"histogram", "x, bins, lo, hi, *, weights=None", arrays, histogram,
         "the counts, or the sums of weights, in equal bins from lo to hi, the last closed. NaN "
         "and values outside are left out."},
    };
}

}  // namespace gk::check
