// A maximum and the sums that the rescaling rule has joined to it. Each of them lowers to the same
// fold, which a kernel then has only once.
#include "compiler/ir/exponential_folds.hpp"
#include "compiler/ir/node_parts.hpp"
#include "compiler/plan/fuse/lowering.hpp"

namespace gk::plan {

using namespace ir;

namespace {

/// An index of a sum's terms as one of x.
Index index_of_x(const RescaledGroup& group, const Index& index, const Graph& graph,
                 const KernelBuilder& builder) {
    if (!group.chain) return index;
    Index own(graph[group.x].rank, builder.fixed(0));
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        if (group.chain->axes[axis] >= 0) own[group.chain->axes[axis]] = index[axis];
    }
    return own;
}

}  // namespace

const RescaledGroup* Lowering::group_of(NodeId reduction) const {
    const RescaledGroup* const group = fusion_.rescaling.group_of(reduction);
    return group != nullptr && group->chain && fusion_.refusals.tiled.contains(reduction) ? nullptr
                                                                                          : group;
}

Exponentials Lowering::exponentials_of(const RescaledGroup& group) {
    std::optional<ValueId> rate;
    if (group.rate && !group.rate->constant()) {
        rate = builder.argument(*group.rate, graph_[group.x].dtype);
    } else if (group.rate && tracer_.peek(*group.rate).as_float() != 1) {
        rate = builder.constant(tracer_.peek(*group.rate));
    }
    return {group.weights.size(), group.keeps_top_apart, rate};
}

ValueId Lowering::multiplied(std::optional<ValueId> first, const Product& factors,
                             const Index& index, DType type) {
    for (const auto [node, divides] : factors) {
        const ValueId factor = broadcast_value(node, index);
        first = first || divides ? builder.apply(divides ? Op::divide : Op::multiply,
                                                 {first.value_or(builder.number(1, type)), factor})
                                 : factor;
    }
    return first.value_or(builder.number(1, type));
}

Values Lowering::rescaled_point(const RescaledGroup& group, const Index& index) {
    const DType type = graph_[group.x].dtype;
    const Index own = index_of_x(group, index, graph_, builder);
    const ValueId x = broadcast_value(group.x, own);
    Values weights;
    for (const Product& weight : group.weights)
        weights.push_back(multiplied(std::nullopt, weight, own, type));
    if (const std::optional<Chain>& chain = group.chain) {
        weights[0] = builder.apply(
            Op::multiply, type, {weights[0], broadcast_value(chain->factor, index)}, chain->math);
    }
    return exponentials_of(group).point(builder, x, weights);
}

ValueId Lowering::rescaled_result(const RescaledGroup& group, NodeId id, const Values& state,
                                  Index index) {
    const auto sum = group.sums.find(id);
    if (sum == group.sums.end()) return state[0];
    for (const std::int64_t axis : FoldParts(graph_[id]).axes)
        index.insert(index.begin() + axis, builder.fixed(0));
    index = index_of_x(group, index, graph_, builder);
    const Exponentials parts = exponentials_of(group);
    // The top's shares come first, so that they cancel before the small terms join them.
    std::optional<ValueId> total;
    const auto add = [&](const RescaledTerm& term, ValueId share) {
        share = multiplied(share, term.per_row, index, graph_[id].dtype);
        if (term.is_negated) share = builder.apply(Op::negate, {share});
        total = total ? builder.apply(Op::add, {*total, share}) : share;
    };
    for (const RescaledTerm& term : sum->second) {
        if (group.keeps_top_apart) add(term, parts.at_top(state, term.weight));
    }
    for (const RescaledTerm& term : sum->second) {
        if (!term.counts_top) add(term, Exponentials::scaled_sum(builder, state, term.weight));
    }
    return total.value();
}

}  // namespace gk::plan
