// Cut an axis into blocks as long as a window. Each window is then the end of one block and the
// start of the next, so a scan of each block in each direction gives them all. Nothing is
// subtracted, so a huge or infinite element affects only the windows that hold it.
#include <algorithm>

#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/expand/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

struct Window {
    int axis;
    NodeId length;
    bool is_wide;
};

NodeId slide(GraphBuilder& g, NodeId x, Combiner combiner, int axis, NodeId length) {
    const NodeId zero = g.integer(0);
    const NodeId one = g.integer(1);
    const NodeId size = g.dim(x, axis);
    const NodeId last = g.apply(Op::subtract, {length, one});
    const NodeId count = g.apply(Op::subtract, {size, last});
    // Whether each element has that place in its block. A reshape divides faster than `%` does.
    const auto is_at = [&](NodeId place) {
        const NodeId blocks = g.apply(Op::floor_divide, {g.apply(Op::add, {size, last}), length});
        const NodeId table =
            g.broadcast(g.apply(Op::equal, {g.iota(length), place}), {blocks, length});
        const NodeId line = g.reshape(table, {g.apply(Op::multiply, {blocks, length})});
        return g.along(g.slice(line, 0, zero, one, size), axis, g.rank(x));
    };
    const auto from = [&](NodeId start, NodeId array) {
        return g.slice(array, axis, start, one, count);
    };

    const NodeId to_end =
        g.flip(g.scan(g.flip(x, axis), combiner, axis, g.flip(is_at(last), axis)), axis);
    const NodeId ends = from(zero, to_end);
    const NodeId starts = g.scan(from(last, x), combiner, axis, from(last, is_at(zero)));
    return g.select(from(zero, is_at(zero)), ends, g.apply(operation_of(combiner), {ends, starts}));
}

}  // namespace

Expansion expand_windows(const Expandable& segment, NodeId id) {
    const Graph& graph = segment.graph;
    if (graph[id].kind != NodeKind::reduce) return {};
    const FoldParts parts(graph[id]);
    const Combiner combiner = parts.combiner;
    if (combiner != Combiner::sum && combiner != Combiner::minimum && combiner != Combiner::maximum)
        return {};

    // From the reduction inwards: the casts, and the windows whose own axes it reduces.
    Attributes axes(parts.axes.begin(), parts.axes.end());
    std::vector<DType> casts;
    std::vector<Window> windows;
    NodeId source = parts.arrays[0];
    for (;; source = graph[source].operands[0]) {
        const Node& node = graph[source];
        if (is_operation(node, Op::cast)) {
            casts.insert(casts.begin(), node.dtype);
            continue;
        }
        if (node.kind != NodeKind::windows || axes.empty() || axes.back() != node.rank - 1) break;
        const WindowsParts window(node);
        if (std::ranges::count(axes, window.axis) > 0) break;
        // A few long windows are read sooner than scanned.
        const Shape& shape = segment.shapes[source];
        const bool is_wide =
            prefers(min(shape.back(), shape[window.axis]) >= ExpansionTuning::wide_window);
        if (segment.shapes.is_empty(source)) return {};
        windows.push_back({window.axis, window.length, is_wide});
        axes.pop_back();
    }
    if (std::ranges::none_of(windows, &Window::is_wide)) return {};
    // A window of a window's own elements has no axis left to slide along.
    const int rank = graph[source].rank;
    if (std::ranges::any_of(windows, [&](const Window& each) { return each.axis >= rank; }))
        return {};

    return [=](GraphBuilder& g, NodeSpan copies) {
        NodeId x = copies[source];
        for (const DType type : casts) x = g.cast(x, type);
        if (!axes.empty()) x = g.reduce(x, combiner, axes);
        for (const auto& [own_axis, length, is_wide] : windows) {
            const auto axis = static_cast<int>(
                own_axis - (std::ranges::lower_bound(axes, own_axis) - axes.begin()));
            x = is_wide ? slide(g, x, combiner, axis, copies[length])
                        : g.reduce(g.windows(x, axis, copies[length]), combiner, {g.rank(x)});
        }
        return x;
    };
}

}  // namespace gk::plan
