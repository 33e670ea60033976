#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// The number throughout a shape: in the type that the script gives, or else in `fallback`.
Array filled(Context& cx, double value, const Nodes& sizes, std::optional<DType> given,
             const Type& fallback) {
    const Type type = given ? Type{*given} : fallback;
    const Array result =
        cx.array(cx.graph.broadcast(cx.graph.number(value, working_type(type.dtype)), sizes), type);
    return given ? as_chosen(cx, result) : result;
}

auto filled_with(double value) {
    return [=](Context& cx, const Arguments& a) -> Value {
        const std::optional<DType> type = a.dtype(1);
        return filled(cx, value, shape_argument(cx, a[0]), type,
                      {.dtype = DType::f32, .origin = Origin::blank});
    };
}

auto filled_like(double value) {
    return [=](Context& cx, const Arguments& a) -> Value {
        const Array x = a.array(0);
        const Type like = settled_type(cx, x.type);
        return filled(cx, value, cx.graph.shape(x.node), a.dtype(1),
                      {.dtype = like.dtype, .origin = like.stray ? Origin::blank : like.origin});
    };
}

Array full(Context& cx, const Nodes& sizes, Array value, std::optional<DType> type) {
    if (type) {
        const bool must_fit =
            value.type.untyped && is_integer(value.type.dtype) && is_integer(*type);
        value = as_chosen(cx, must_fit ? convert(cx, value, {*type}) : cast(cx, value, *type));
    }
    value = settle(cx, value);
    if (value.rank > std::ssize(sizes))
        cx.fail(ErrorKind::rank, "the value of 'full' has more axes than the shape");
    return cx.array(cx.graph.broadcast(value.node, sizes), value.type);
}

Value full_like(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    const Type like = settled_type(cx, x.type);
    const std::optional<DType> given = a.dtype(2);
    Array result = full(cx, cx.graph.shape(x.node), a.array(1), given.value_or(like.dtype));
    if (!given) {
        if (like.origin == Origin::yielding) result.type.origin = like.origin;
        // Nobody asked for an f32 to round the value.
        if (like.stray || like.origin == Origin::blank) result.type.stray = cx.here();
    }
    return result;
}

Array scalar_argument(Context& cx, const Arguments& a, std::size_t i) {
    Array x = a.array(i);
    if (x.rank != 0)
        cx.fail(ErrorKind::rank,
                fmt::format("expected a scalar as a bound, found {}", to_string(x)));
    return x;
}

/// `first + i * step` for each i below `count`, in their own type and never fused.
NodeId progression(Context& cx, NodeId first, NodeId step, NodeId count) {
    ir::GraphBuilder& g = cx.graph;
    const Setting<ir::MathMode> unfused(g.math, ir::MathMode::exact);
    return g.apply(Op::add,
                   {first, g.apply(Op::multiply, {g.cast(g.iota(count), g.dtype(step)), step})});
}

/// Rounds once, to the type that was asked for or else to an f32 that arose by default.
Array rounded(Context& cx, NodeId values, std::optional<DType> type) {
    const bool floats = is_float(cx.graph.dtype(values));
    Array result = cast(cx, cx.typed(values), type.value_or(floats ? DType::f32 : DType::i64));
    if (!type && floats) result.type.stray = cx.here();
    return type ? as_chosen(cx, result) : result;
}

Value arange(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    DType working = DType::i64;
    for (std::size_t i = 0; i < 3; ++i) {
        if ((i == 0 || a.has(i)) && is_float(scalar_argument(cx, a, i).type.dtype))
            working = DType::f64;
    }
    const auto bound = [&](std::size_t i) { return cx.on_host(g.cast(a.array(i).node, working)); };
    const NodeId start = a.has(1) ? bound(0) : g.number(0, working);
    const NodeId stop = bound(a.has(1) ? 1 : 0);
    const NodeId step = a.has(2) ? bound(2) : g.number(1, working);
    cx.require(g.apply(Op::not_equal, {step, g.number(0, working)}), ErrorKind::value,
               "the step of 'arange' cannot be 0");

    NodeId count = g.apply(Op::subtract, {stop, start});
    if (working == DType::f64) {
        count = g.apply(Op::ceil, {g.apply(Op::divide, {count, step})});
        cx.require(g.apply(Op::isfinite, {count}), ErrorKind::value,
                   "the bounds of 'arange' must be finite");
    } else if (!g.is(step, 1)) {
        count =
            g.apply(Op::negate, {g.apply(Op::floor_divide, {g.apply(Op::negate, {count}), step})});
    }
    count = g.apply(Op::maximum, {g.cast(count, DType::i64), g.integer(0)});
    return rounded(cx, progression(cx, start, step, count), a.dtype(3));
}

Value linspace(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId first = g.cast(scalar_argument(cx, a, 0).node, DType::f64);
    const NodeId last = g.cast(scalar_argument(cx, a, 1).node, DType::f64);
    const NodeId count = shape_argument(cx, cx.untyped(a.integer(2)))[0];
    const NodeId steps =
        g.apply(Op::maximum, {g.apply(Op::subtract, {count, g.integer(1)}), g.integer(1)});
    const NodeId step =
        g.apply(Op::divide, {g.apply(Op::subtract, {last, first}), g.cast(steps, DType::f64)});
    NodeId values = g.select(g.apply(Op::equal, {g.iota(count), steps}), last,
                             progression(cx, first, step, count));
    if (is_integer(a.dtype(3).value_or(DType::f32))) values = g.apply(Op::floor, {values});
    return rounded(cx, values, a.dtype(3));
}

/// `in_f64` names the library's fn that takes the place of `draw` for that type.
auto drawn_by(Array (*draw)(Context&, const Array&, const Array&), std::string_view in_f64) {
    return [=](Context& cx, const Arguments& a) -> Value {
        ir::GraphBuilder& g = cx.graph;
        const Nodes sizes = shape_argument(cx, a[0]);
        const Array seed = a.array(1);
        if (seed.rank != 0)
            cx.fail(ErrorKind::rank, "the seed must be a scalar",
                    "uniform_at and normal_at take arrays of seeds");
        const Array hidden = cx.array(g.opaque(seed.node), seed.type);
        const Array positions = cx.typed(g.reshape(g.iota(g.product(sizes)), sizes));
        const DType type = a.dtype(2).value_or(DType::f32);
        if (type == DType::f32) return draw(cx, hidden, positions);
        if (type != DType::f64) {
            cx.fail(
                ErrorKind::type, fmt::format("random floats are f32 or f64, not {}", name_of(type)),
                is_float(type) ? "cast the result" : "write integers(low, high, shape, seed=1)");
        }
        return call(cx, cx.scopes().function(Scope{.is_library = true}, in_f64),
                    {{"", hidden}, {"", positions}});
    };
}

}  // namespace

std::vector<Builtin> maker_builtins() {
    using enum Place;
    return {
        {"zeros", "shape, dtype=None", arrays, filled_with(0),
         "an array of zeros. Without a type it is f32, until an f64 is assigned into it."},
        {"ones", "shape, dtype=None", arrays, filled_with(1),
         "an array of ones, typed as zeros is."},
        {"zeros_like", "x, dtype=None", arrays, filled_like(0), "zeros in x's shape and type."},
        {"ones_like", "x, dtype=None", arrays, filled_like(1), "ones in x's shape and type."},
        {"full", "shape, value, dtype=None", arrays,
         [](Context& cx, const Arguments& a) {
             return full(cx, shape_argument(cx, a[0]), a.array(1), a.dtype(2));
         },
         "an array with the value everywhere."},
        {"full_like", "x, value, dtype=None", arrays, full_like,
         "the value, in x's shape and type."},
        {"arange", "start, stop=None, step=1, dtype=None", arrays, arange,
         "the numbers from start up to, but without, stop. arange(n) counts from 0."},
        {"linspace", "a, b, n, dtype=f32", arrays, linspace,
         "n evenly spaced numbers from a to b, both included."},
        {"uniform", "shape, *, seed, dtype=f32", arrays, drawn_by(uniform_at, "_uniform64_at"),
         "random f32 or f64 in [0, 1), the same for a seed on every device."},
        {"normal", "shape, *, seed, dtype=f32", arrays, drawn_by(normal_at, "_normal64_at"),
         "standard normal f32 or f64, the same for a seed on every device."},
    };
}

}  // namespace gk::check
