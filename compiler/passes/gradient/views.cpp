// The adjoint of an index map is an index map or a sum over one, and so has the same bits every
// run. Only a gather's needs a scatter.
#include <numeric>
#include <utility>

#include "compiler/passes/gradient/adjoints.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class ViewRules {
public:
    ViewRules(Adjoints& all, NodeId id, Adjoint own)
        : all_(all), g_(all.g), node_(g_[id]), own_(own) {}

    void pass() {
        switch (node_.kind) {
            case NodeKind::mark: all_.give(source_of(node_), own_); break;
            case NodeKind::stretch:
            case NodeKind::broadcast: all_.give_summed(source_of(node_), own_); break;
            case NodeKind::rearrange: rearrange(RearrangeParts(node_)); break;
            case NodeKind::reshape: give(g_.reshape(own_.node, g_.shape(source_of(node_)))); break;
            case NodeKind::slice: slice(SliceParts(node_)); break;
            case NodeKind::concat: concat(ConcatParts(node_)); break;
            case NodeKind::pad: pad(PadParts(node_)); break;
            case NodeKind::windows: windows(WindowsParts(node_)); break;
            case NodeKind::gather: gather(GatherParts(node_)); break;
            case NodeKind::update: update(UpdateParts(node_)); break;
            case NodeKind::input:
            case NodeKind::constant:
            case NodeKind::table:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::iota:
            case NodeKind::elementwise:
            case NodeKind::position:
            case NodeKind::reduce:
            case NodeKind::scan:
            case NodeKind::group_reduce:
            case NodeKind::scatter:
            case NodeKind::sort:
            case NodeKind::fourier:
            case NodeKind::variable:
            case NodeKind::loop:
            case NodeKind::result:
            case NodeKind::require:
            case NodeKind::print:
            case NodeKind::assertion:
            case NodeKind::stop_gradient:
            case NodeKind::gradient: unexpected(node_);
        }
    }

private:
    void give(NodeId share) { all_.give(source_of(node_), {share, own_.is_masked}); }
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
        std::vector<Range> ranges;
        for (const NodeId count : sizes) ranges.push_back({g_.integer(0), g_.integer(1), count});
        ranges[axis_] = {start, step, std::exchange(sizes[axis_], size)};
        return g_.update(g_.broadcast(all_.zero(x), sizes), x, ranges);
    }

    /// Cuts the axis into `rows` pieces of `length`, and adds them up.
    NodeId sum_of_pieces(NodeId x, NodeId rows, NodeId length) {
        Nodes sizes = g_.shape(x);
        sizes[axis_] = length;
        sizes.insert(sizes.begin() + axis_, rows);
        return g_.reduce(g_.reshape(x, sizes), Combiner::sum, {axis_});
    }

    void rearrange(const RearrangeParts& parts) {
        Attributes back(g_.rank(parts.source), -1);
        for (int axis = 0; axis < node_.rank; ++axis) {
            if (parts.axes[axis] >= 0) back[parts.axes[axis]] = axis;
        }
        give(g_.rearrange(own_.node, back));
    }

    void slice(const SliceParts& parts) {
        axis_ = parts.axis;
        const NodeId size = g_.dim(parts.source, axis_);
        all_.give(parts.source,
                  {placed(own_.node, size, parts.range.start, parts.range.step), true});
    }

    void gather(const GatherParts& parts) {
        all_.give(parts.source, {g_.scatter(all_.zeros(parts.source), Combiner::sum, own_.node,
                                            g_.boolean(true), parts.positions),
                                 true});
    }

    void concat(const ConcatParts& parts) {
        axis_ = parts.axis;
        NodeId start = g_.integer(0);
        for (const NodeId piece : parts.pieces) {
            all_.give(piece, {part(own_.node, start, g_.dim(piece, axis_)), own_.is_masked});
            start = plus(start, g_.dim(piece, axis_));
        }
    }

    /// The sum of the padded elements that have each phase.
    NodeId wrapped(NodeId before, NodeId period) {
        const NodeId lead = g_.apply(Op::modulo, {g_.apply(Op::negate, {before}), period});
        const NodeId length = plus(lead, g_.dim(own_.node, axis_));
        const NodeId trail = g_.apply(Op::modulo, {g_.apply(Op::negate, {length}), period});
        return sum_of_pieces(padded(own_.node, axis_, lead, trail),
                             g_.apply(Op::floor_divide, {plus(length, trail), period}), period);
    }

    void pad(const PadParts& parts) {
        axis_ = parts.axis;
        const NodeId size = g_.dim(parts.source, axis_);
        const NodeId one = g_.integer(1);
        if (parts.mode == PadMode::wrap) {
            give(wrapped(parts.before, size));
            return;
        }
        if (parts.mode == PadMode::reflect) {
            const NodeId period = g_.apply(Op::maximum, {minus(plus(size, size), g_.integer(2)),
                                                         g_.apply(Op::minimum, {size, one})});
            const NodeId phases = wrapped(parts.before, period);
            give(plus(
                part(phases, g_.integer(0), size),
                placed(g_.flip(part(phases, size, minus(period, size)), axis_), size, one, one)));
            return;
        }
        NodeId inside = part(own_.node, parts.before, size);
        for (const bool is_after : {false, true}) {
            const NodeId border =
                part(own_.node, is_after ? plus(parts.before, size) : g_.integer(0),
                     is_after ? parts.after : parts.before);
            if (parts.filler) {
                all_.give_summed(*parts.filler, {border, own_.is_masked});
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
    void windows(const WindowsParts& parts) {
        axis_ = parts.axis;
        const NodeId length = parts.length;
        const NodeId size = g_.dim(parts.source, axis_);
        Attributes order(node_.rank - 1);
        std::iota(order.begin(), order.end(), 0);
        order.insert(order.begin() + axis_, node_.rank - 1);
        const NodeId rows =
            padded(g_.rearrange(own_.node, order), axis_ + 1, g_.integer(0), length);
        Nodes sizes = g_.shape(parts.source);
        sizes[axis_] = times(length, plus(size, g_.integer(1)));
        give(sum_of_pieces(part(g_.reshape(rows, sizes), g_.integer(0), times(length, size)),
                           length, size));
    }

    void update(const UpdateParts& parts) {
        const NodeId zero = g_.expand(all_.zero(parts.base), node_.rank);
        all_.give(parts.base, {g_.update(own_.node, zero, parts.ranges), true});
        NodeId region = own_.node;
        for (int axis = 0; axis < node_.rank; ++axis) {
            const auto [start, step, count] = parts.ranges[axis];
            region = g_.slice(region, axis, start, step, count);
        }
        all_.give_summed(parts.value, {region, own_.is_masked});
    }

    Adjoints& all_;
    GraphBuilder& g_;
    Node node_;
    Adjoint own_;
    int axis_ = 0;  ///< that the node works along, and so the helpers too
};

}  // namespace

void pass_view(Adjoints& all, NodeId id, Adjoint own) { ViewRules(all, id, own).pass(); }

}  // namespace gk::passes
