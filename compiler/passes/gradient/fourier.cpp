// A transform is linear, and its adjoint is the one that goes the other way.
#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// The half spectrum of real rows, times `factor` where an element also stands for its mirror
/// image.
NodeId with_mirrored_scaled(GraphBuilder& g, NodeId spectrum, NodeId length, double factor) {
    const NodeId bins = g.iota(g.dim(spectrum, g.rank(spectrum) - 1));
    const NodeId has_mirror = g.both(g.apply(Op::greater, {bins, g.integer(0)}),
                                     g.apply(Op::less, {g.apply(Op::add, {bins, bins}), length}));
    const DType type = part_type(g.dtype(spectrum));
    const NodeId weights =
        g.apply(Op::select, {has_mirror, g.number(factor, type), g.number(1, type)});
    return g.apply(Op::multiply, {spectrum, g.cast(weights, g.dtype(spectrum))});
}

NodeId adjoint_of(GraphBuilder& g, FourierKind kind, NodeId length, NodeId own) {
    using enum FourierKind;
    if (kind == from_real)
        return g.fourier(with_mirrored_scaled(g, own, length, 0.5), to_real, length);
    if (kind == to_real)
        return with_mirrored_scaled(g, g.fourier(own, from_real, length), length, 2);
    return g.fourier(own, kind == forward ? inverse : forward, length);
}

}  // namespace

void pass_fourier(Adjoints& all, NodeId id, Adjoint own) {
    const FourierParts parts(all.g[id]);
    all.give(parts.source, {adjoint_of(all.g, parts.kind, parts.length, own.node), own.is_masked});
}

}  // namespace gk::passes
