// The adjoint of an index map is an index map or a sum over one, and so has the same bits every
// run. Only a gather's needs a scatter.
#include <numeric>

#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class ViewRules {
public:
    ViewRules(Adjoints& all, NodeId id, Adjoint own)
        : all_(all),
          g_(all.g),
          node_(g_[id]),
          x_(node_.operands[0]),
          own_(own),
          axis_(node_.attributes.empty() ? 0 : static_cast<int>(node_.attributes[0])) {}

    void pass() {
        const std::span<const NodeId> rest = std::span(node_.operands).subspan(1);
        switch (node_.kind) {
            case NodeKind::rearrange: rearrange(); break;
            case NodeKind::reshape: give(g_.reshape(own_.node, g_.shape(x_))); break;
            case NodeKind::slice:
                all_.give(x_, {placed(own_.node, g_.dim(x_, axis_), rest[0], rest[1]), true});
                break;
            case NodeKind::concat: concat(); break;
            case NodeKind::pad: pad(); break;
            case NodeKind::windows: windows(); break;
            case NodeKind::gather:
                all_.give(x_, {g_.scatter(all_.zeros(x_), Combiner::sum, own_.node,
                                          g_.boolean(true), {rest.begin(), rest.end()}),
                               true});
                break;
            case NodeKind::update: update(); break;
            default: all_.give_summed(x_, own_, node_.operands.size() == 1 ? ~0U : 0);
        }
    }

private:
    void give(NodeId share) { all_.give(x_, {share, own_.is_masked}); }
    NodeId plus(NodeId a, NodeId b) { return g_.apply(Op::add, {a, b}); }
    NodeId minus(NodeId a, NodeId b) { return g_.apply(Op::subtract, {a, b}); }
    NodeId times(NodeId a, NodeId b) { return g_.apply(Op::multiply, {a, b}); }
    NodeId part(NodeId x, NodeId start, NodeId count) {
        return g_.slice(x, axis_, start, g_.integer(1), count);
    }
    NodeId padded(NodeId x, int axis, NodeId before, NodeId after) {
        return g_.pad(x, axis, before, after, PadMode::constant, all_.zero(x));
    }

    /// Zeros of that size along the axis, with x among them.
    NodeId placed(NodeId x, NodeId size, NodeId start, NodeId step) {
        Nodes sizes = g_.shape(x);
        Nodes operands{0, x};
        for (int axis = 0; axis < g_.rank(x); ++axis)
            operands.insert(operands.end(), {axis == axis_ ? start : g_.integer(0),
                                             axis == axis_ ? step : g_.integer(1), sizes[axis]});
        sizes[axis_] = size;
        operands[0] = g_.broadcast(all_.zero(x), sizes);
        return g_.add({NodeKind::update, g_.dtype(x), g_.rank(x), operands});
    }

    /// Cuts the axis into `rows` pieces of `length`, and adds them up.
    NodeId sum_of_pieces(NodeId x, NodeId rows, NodeId length) {
        Nodes sizes = g_.shape(x);
        sizes[axis_] = length;
        sizes.insert(sizes.begin() + axis_, rows);
        return g_.reduce(g_.reshape(x, sizes), Combiner::sum, {axis_});
    }

    void rearrange() {
        Attributes back(g_.rank(x_), -1);
        for (int axis = 0; axis < node_.rank; ++axis) {
            if (node_.attributes[axis] >= 0) back[node_.attributes[axis]] = axis;
        }
        give(g_.rearrange(own_.node, back));
    }

    void concat() {
        NodeId start = g_.integer(0);
        for (const NodeId piece : node_.operands) {
            all_.give(piece, {part(own_.node, start, g_.dim(piece, axis_)), own_.is_masked});
            start = plus(start, g_.dim(piece, axis_));
        }
    }

    /// The sum of the padded elements that have each phase.
    NodeId wrapped(NodeId period) {
        const NodeId lead =
            g_.apply(Op::modulo, {g_.apply(Op::negate, {node_.operands[1]}), period});
        const NodeId length = plus(lead, g_.dim(own_.node, axis_));
        const NodeId trail = g_.apply(Op::modulo, {g_.apply(Op::negate, {length}), period});
        return sum_of_pieces(padded(own_.node, axis_, lead, trail),
                             g_.apply(Op::floor_divide, {plus(length, trail), period}), period);
    }

    void pad() {
        const NodeId size = g_.dim(x_, axis_);
        const NodeId one = g_.integer(1);
        const auto mode = static_cast<PadMode>(node_.attributes[1]);
        if (mode == PadMode::wrap) {
            give(wrapped(size));
            return;
        }
        if (mode == PadMode::reflect) {
            const NodeId period = g_.apply(Op::maximum, {minus(plus(size, size), g_.integer(2)),
                                                         g_.apply(Op::minimum, {size, one})});
            const NodeId phases = wrapped(period);
            give(plus(
                part(phases, g_.integer(0), size),
                placed(g_.flip(part(phases, size, minus(period, size)), axis_), size, one, one)));
            return;
        }
        NodeId inside = part(own_.node, node_.operands[1], size);
        for (const bool is_after : {false, true}) {
            const NodeId border =
                part(own_.node, is_after ? plus(node_.operands[1], size) : g_.integer(0),
                     node_.operands[is_after ? 2 : 1]);
            if (mode == PadMode::constant) {
                all_.give_summed(node_.operands[3], {border, own_.is_masked});
                continue;
            }
            const NodeId is_edge =
                g_.apply(Op::equal, {g_.along(g_.iota(size), axis_, node_.rank),
                                     is_after ? minus(size, one) : g_.integer(0)});
            inside = plus(
                inside,
                all_.where(is_edge, g_.expand(g_.reduce(border, Combiner::sum, {axis_}), 1, axis_))
                    .node);
        }
        give(inside);
    }

    /// Rows that are one longer than they are read shift by one each, which lines the windows up.
    void windows() {
        const NodeId length = node_.operands[1];
        const NodeId size = g_.dim(x_, axis_);
        Attributes order(node_.rank - 1);
        std::iota(order.begin(), order.end(), 0);
        order.insert(order.begin() + axis_, node_.rank - 1);
        const NodeId rows =
            padded(g_.rearrange(own_.node, order), axis_ + 1, g_.integer(0), length);
        Nodes sizes = g_.shape(x_);
        sizes[axis_] = times(length, plus(size, g_.integer(1)));
        give(sum_of_pieces(part(g_.reshape(rows, sizes), g_.integer(0), times(length, size)),
                           length, size));
    }

    void update() {
        Nodes operands = node_.operands;
        operands[0] = own_.node;
        operands[1] = g_.expand(all_.zero(x_), node_.rank);
        all_.give(x_,
                  {g_.add({NodeKind::update, g_.dtype(own_.node), node_.rank, operands}), true});
        NodeId region = own_.node;
        for (int axis = 0; axis < node_.rank; ++axis)
            region = g_.slice(region, axis, operands[2 + 3 * axis], operands[3 + 3 * axis],
                              operands[4 + 3 * axis]);
        all_.give_summed(node_.operands[1], {region, own_.is_masked});
    }

    Adjoints& all_;
    GraphBuilder& g_;
    Node node_;
    NodeId x_;
    Adjoint own_;
    int axis_;
};

}  // namespace

void pass_view(Adjoints& all, NodeId id, Adjoint own) { ViewRules(all, id, own).pass(); }

}  // namespace gk::passes
