// Moving, adding and dropping axes, and splitting one.
#include <algorithm>
#include <numeric>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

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

}  // namespace

std::vector<Builtin> axis_builtins() {
    using enum Place;
    return {
        {"swapaxes", "x, axis1, axis2", arrays, swapaxes, "x with those two axes exchanged."},
        {"moveaxis", "x, source, destination", arrays, moveaxis,
         "x with an axis, or each of a list, moved to a new place. The others keep their order."},
    };
}

}  // namespace gk::check
