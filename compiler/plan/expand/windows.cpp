// Wide windows are put together from parts that neighbouring windows share. Nothing is subtracted,
// so a huge or infinite element affects only the windows that hold it.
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
    int piece = 0;  ///< with `levels`, how `slide_by_pieces` is to take it
    int levels = 0;
};

/// For a core that goes through an array in order. Cut the axis into blocks as long as a window.
/// Each window is then the end of one block and the start of the next, so a scan of each block in
/// each direction gives them all.
NodeId slide_by_scans(GraphBuilder& g, NodeId x, Combiner combiner, int axis, NodeId length) {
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

/// For threads that each take a few windows. Cut the axis into short pieces. Each window is then
/// the end of a piece, a window over the totals of whole pieces, perhaps one more total, and the
/// start of a piece.
NodeId slide_by_pieces(GraphBuilder& g, NodeId x, Combiner combiner, const Window& window) {
    const auto [axis, length, is_wide, piece, levels] = window;
    const int rank = g.rank(x);
    if (levels == 0) return g.reduce(g.windows(x, axis, length), combiner, {rank});
    const NodeId zero = g.integer(0);
    const NodeId width = g.integer(piece);
    const auto plus = [&](NodeId a, int b) { return g.apply(Op::add, {a, g.integer(b)}); };
    const NodeId pieces = g.apply(Op::floor_divide, {g.dim(x, axis), width});
    const NodeId count = plus(g.apply(Op::subtract, {g.dim(x, axis), length}), 1);
    const auto from = [&](NodeId start, NodeId array) {
        return g.slice(array, axis, start, g.integer(1), count);
    };
    // The other axes are the array's.
    const auto sizes_with = [&](NodeId array, const Nodes& own) {
        Nodes sizes = g.shape(array);
        sizes.insert(sizes.erase(sizes.begin() + axis), own.begin(), own.end());
        return sizes;
    };
    const auto for_each_element = [&](NodeId of_pieces) {
        const NodeId size = g.dim(of_pieces, axis);
        return g.reshape(
            g.broadcast(g.expand(of_pieces, 1, axis + 1), sizes_with(of_pieces, {size, width})),
            sizes_with(of_pieces, {g.apply(Op::multiply, {size, width})}));
    };
    const NodeId more = plus(pieces, 1);
    const NodeId places = g.along(g.reshape(g.broadcast(g.iota(width), {more, width}),
                                            {g.apply(Op::multiply, {more, width})}),
                                  axis, rank);
    const NodeId first_place = from(zero, places);
    const NodeId end_place = from(length, places);

    const NodeId in_pieces =
        g.slice(x, axis, zero, g.integer(1), g.apply(Op::multiply, {pieces, width}));
    const NodeId totals =
        g.reduce(g.reshape(in_pieces, sizes_with(x, {pieces, width})), combiner, {axis + 1});
    const NodeId sure = plus(g.apply(Op::floor_divide, {length, width}), -1);
    const NodeId middles =
        slide_by_pieces(g, totals, combiner, {axis, sure, is_wide, piece, levels - 1});

    const auto add_if = [&](NodeId so_far, NodeId less, NodeId greater, NodeId term) {
        return g.select(g.apply(Op::less, {less, greater}),
                        g.apply(operation_of(combiner), {so_far, term}), so_far);
    };
    NodeId ends = from(zero, x);
    for (int i = 1; i < piece; ++i) {
        ends = add_if(ends, first_place, g.integer(piece - i), from(g.integer(i), x));
        ends = add_if(ends, g.integer(i - 1), end_place, from(plus(length, -i), x));
    }
    ends =
        add_if(ends, end_place, first_place, from(plus(length, -piece), for_each_element(totals)));
    return g.apply(operation_of(combiner), {ends, from(width, for_each_element(middles))});
}

/// How often the windows can be cut into pieces before they are narrow.
int count_levels(Size width, int piece) {
    int levels = 0;
    for (; allows(width >= ExpansionTuning::wide_window); width = width / piece - 1) ++levels;
    return levels;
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
        Window& own = windows.emplace_back(Window{window.axis, window.length, is_wide});
        if (is_wide && segment.limits.kind == DeviceLimits::Kind::cuda && node.rank < max_rank) {
            const bool is_last =
                prefers(product(*shape[0].tracer,
                                std::span(shape).subspan(
                                    window.axis + 1,
                                    axes[0] > window.axis ? axes[0] - window.axis - 1 : 0)) == 1);
            own.piece =
                is_last ? ExpansionTuning::window_piece : ExpansionTuning::strided_window_piece;
            own.levels = count_levels(shape.back(), own.piece);
        }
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
        for (Window window : windows) {
            window.axis -=
                static_cast<int>(std::ranges::lower_bound(axes, window.axis) - axes.begin());
            window.length = copies[window.length];
            x = window.is_wide && window.levels == 0
                    ? slide_by_scans(g, x, combiner, window.axis, window.length)
                    : slide_by_pieces(g, x, combiner, window);
        }
        return x;
    };
}

}  // namespace gk::plan
