// Moving, adding and dropping axes, and splitting one.
#include <algorithm>
#include <numeric>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/indexing.hpp"
#include "compiler/check/known_sizes.hpp"
#include "compiler/check/lists.hpp"

namespace gk::check {
namespace {

/// Each part is a value of its own, with work of its own.
constexpr std::int64_t max_split_parts = 4096;

ir::Attributes all_axes(int rank) {
    ir::Attributes axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Value swapaxes(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    ir::Attributes axes = all_axes(x.rank);
    std::swap(axes[axis_argument(cx, a[1], x.rank)], axes[axis_argument(cx, a[2], x.rank)]);
    return rearranged(cx, x, cx.graph.rearrange(x.node, axes));
}

/// `moved[i]` goes to `places[i]`, and the `others` fill the gaps in their order.
ir::Attributes interleaved(ir::Attributes others, const ir::Attributes& moved,
                           const ir::Attributes& places) {
    const std::int64_t rank = std::ssize(others) + std::ssize(moved);
    for (std::int64_t place = 0; place < rank; ++place) {
        const auto found = std::ranges::find(places, place);
        if (found != places.end())
            others.insert(others.begin() + place, moved[found - places.begin()]);
    }
    return others;
}

Value moveaxis(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    const ir::Attributes sources = axes_argument(cx, a[1], x.rank);
    const ir::Attributes places = axes_argument(cx, a[2], x.rank);
    if (sources.size() != places.size()) {
        cx.fail(ErrorKind::argument, fmt::format("'moveaxis' is given {} axes and {} destinations",
                                                 sources.size(), places.size()));
    }
    ir::Attributes others = all_axes(x.rank);
    for (const std::int64_t axis : sources) std::erase(others, axis);
    return rearranged(cx, x, cx.graph.rearrange(x.node, interleaved(others, sources, places)));
}

Value expand_dims(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    const int added = static_cast<int>(integers_argument(cx, a[1], "an axis").size());
    const ir::Attributes axes = interleaved(all_axes(x.rank), ir::Attributes(added, -1),
                                            axes_argument(cx, a[1], x.rank + added));
    return rearranged(cx, x, cx.graph.rearrange(x.node, axes));
}

Value squeeze(Context& cx, const Arguments& a) {
    ir::GraphBuilder& g = cx.graph;
    const Array x = a.array(0);
    ir::Attributes kept = all_axes(x.rank);
    for (const std::int64_t axis : axes_argument(cx, a[1], x.rank)) {
        if (a.has(1)) {
            const NodeId size = g.dim(x.node, static_cast<int>(axis));
            cx.require(
                g.apply(Op::equal, {size, g.integer(1)}), ErrorKind::shape,
                fmt::format("'squeeze' drops axes of size 1, and axis {} has size {{}}", axis),
                {size});
        } else if (const auto size = known_size(g, x.node, static_cast<int>(axis)); !size) {
            cx.fail(ErrorKind::argument,
                    "ranks are fixed before these sizes are known, so 'squeeze' needs an axis",
                    "write squeeze(x, axis=0), or list the axes");
        } else if (*size != 1) {
            continue;
        }
        std::erase(kept, axis);
    }
    return rearranged(cx, x, g.rearrange(x.node, kept));
}

/// Where each part but the first begins.
Nodes split_points(Context& cx, const Value& sections, NodeId size) {
    ir::GraphBuilder& g = cx.graph;
    const auto* number = sections.as<Array>();
    if (number == nullptr || number->rank > 0) return integers_argument(cx, sections, "a position");
    const std::optional<Scalar> count = cx.fixed_value(integer_argument(cx, sections, "a count"));
    if (!count || count->as_int() < 1 || count->as_int() > max_split_parts) {
        cx.fail(
            ErrorKind::argument,
            fmt::format("'split' makes a constant number of parts, from 1 to {}", max_split_parts),
            "reshape gives any number of parts an axis of their own");
    }
    const Nodes ratio{size, g.integer(count->as_int())};
    cx.require(g.apply(Op::equal, {g.apply(Op::modulo, ratio), g.integer(0)}), ErrorKind::shape,
               "an axis of size {} does not split into {} equal parts", ratio);
    Nodes points;
    for (std::int64_t part = 1; part < count->as_int(); ++part)
        points.push_back(
            g.apply(Op::multiply, {g.integer(part), g.apply(Op::floor_divide, ratio)}));
    return points;
}

Value split(Context& cx, const Arguments& a) {
    const Array x = a.array(0);
    const int axis = axis_argument(cx, a.has(2) ? a[2] : cx.untyped(cx.graph.integer(0)), x.rank);
    const Nodes points = split_points(cx, a[1], cx.graph.dim(x.node, axis));
    Tuple parts;
    for (std::size_t part = 0; part <= points.size(); ++part) {
        Selectors selectors(axis + 1);
        if (part > 0) selectors[axis].start = points[part - 1];
        if (part < points.size()) selectors[axis].stop = points[part];
        parts.items.emplace_back(read_part(cx, x, selectors));
    }
    return parts;
}

}  // namespace

std::vector<Builtin> axis_builtins() {
    using enum Place;
    return {
        {"swapaxes", "x, axis1, axis2", arrays, swapaxes, "x with those two axes exchanged."},
        {"moveaxis", "x, source, destination", arrays, moveaxis,
         "x with an axis, or each of a list, moved to a new place. The others keep their order."},
        {"expand_dims", "x, axis", arrays, expand_dims,
         "x with a new axis of size 1 at that place, or at each of a list."},
        {"squeeze", "x, axis=None", arrays, squeeze,
         "x without that axis, or those of a list, whose size must be 1. Without an axis, the "
         "sizes must be constants."},
        {"split", "x, sections, axis=0", arrays, split,
         "the tuple of that many equal parts of x, or of the parts between a list of positions."},
    };
}

}  // namespace gk::check
