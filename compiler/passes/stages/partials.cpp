#include "compiler/passes/stages/partials.hpp"

namespace gk::passes::stages {
namespace {

using namespace ir;

Combiner extreme_of(Combiner position) {
    return position == Combiner::argmin ? Combiner::minimum : Combiner::maximum;
}

NodeId widened(GraphBuilder& g, NodeId x) {
    return is_float(g.dtype(x)) ? g.cast(x, DType::f64) : x;
}

/// A row-major position among the chunk's reduced axes, as one among the whole array's.
NodeId whole_position(GraphBuilder& g, NodeId position, NodeId x, const Attributes& axes,
                      std::span<const Placement> placements) {
    NodeId total = g.integer(0);
    std::int64_t stride = 1;
    for (std::size_t i = axes.size(); i-- > 0; stride *= placements[i].whole_length) {
        const NodeId length = g.dim(x, static_cast<int>(axes[i]));
        const NodeId place =
            g.apply(Op::add, {g.apply(Op::modulo, {position, length}), placements[i].start});
        total = g.apply(Op::add, {total, g.apply(Op::multiply, {place, g.integer(stride)})});
        position = g.apply(Op::floor_divide, {position, length});
    }
    return total;
}

/// The squared distances from the mean, the mean, and the count.
Nodes moments(GraphBuilder& g, NodeId x, const Attributes& axes) {
    Nodes lengths;
    for (const std::int64_t axis : axes) lengths.push_back(g.dim(x, static_cast<int>(axis)));
    const NodeId count = g.cast(g.product(lengths), DType::f64);
    const NodeId wide = widened(g, x);
    const NodeId mean = g.apply(Op::divide, {g.reduce(wide, Combiner::sum, axes), count});
    return {g.reduce(wide, Combiner::deviation, axes), mean, g.stretch(count, {mean})};
}

/// Chan's formula. The means are measured from the first, so that offset data keep their digits.
Nodes combined_moments(GraphBuilder& g, NodeId deviations, NodeId means, NodeId counts) {
    const auto total = [&](NodeId x) { return g.reduce(x, Combiner::sum, {0}); };
    const NodeId first = g.slice(means, 0, g.integer(0), g.integer(1), g.integer(1));
    const NodeId offsets = g.apply(Op::subtract, {means, first});
    const NodeId count = total(counts);
    const NodeId offset =
        g.apply(Op::divide, {total(g.apply(Op::multiply, {offsets, counts})), count});
    const NodeId gaps = g.apply(Op::subtract, {offsets, offset});
    const NodeId between = g.apply(Op::multiply, {counts, g.apply(Op::multiply, {gaps, gaps})});
    return {total(g.apply(Op::add, {deviations, between})),
            g.apply(Op::add, {total(first), offset}), count};
}

/// The first of equals, or the first NaN.
Nodes combined_positions(GraphBuilder& g, Combiner combiner, NodeId positions, NodeId values) {
    const NodeId best = g.reduce(values, extreme_of(combiner), {0});
    NodeId is_best = g.apply(Op::equal, {values, best});
    if (is_float(g.dtype(values))) is_best = g.either(is_best, g.apply(Op::isnan, {values}));
    return {g.reduce(g.select(is_best, positions, g.integer(INT64_MAX)), Combiner::minimum, {0}),
            best};
}

}  // namespace

Nodes partial_result(GraphBuilder& g, NodeId x, Combiner combiner, const Attributes& axes,
                     std::span<const Placement> placements) {
    if (gives_position(combiner)) {
        return {whole_position(g, g.reduce(x, combiner, axes), x, axes, placements),
                g.reduce(x, extreme_of(combiner), axes)};
    }
    if (combiner == Combiner::deviation) return moments(g, x, axes);
    // A chunk's product may leave the range of f32, although the whole one does not.
    if (combiner == Combiner::product) return {g.reduce(widened(g, x), combiner, axes)};
    const NodeId part = g.reduce(x, combiner, axes);
    return {combiner == Combiner::sum ? widened(g, part) : part};
}

Nodes combined(GraphBuilder& g, Combiner combiner, NodeSpan stacked) {
    if (gives_position(combiner)) return combined_positions(g, combiner, stacked[0], stacked[1]);
    if (combiner == Combiner::deviation)
        return combined_moments(g, stacked[0], stacked[1], stacked[2]);
    return {g.reduce(stacked[0], combiner, {0})};
}

}  // namespace gk::passes::stages
