#include "compiler/check/builtins/contraction.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/check/builtins/contraction_order.hpp"
#include "compiler/check/elementwise.hpp"
#include "compiler/check/types.hpp"
#include "support/setting.hpp"

namespace gk::check {
namespace {

bool has(Labels set, Label label) { return (set >> label & 1) != 0; }

Labels set_of(const std::vector<Label>& labels) {
    Labels set = 0;
    for (const Label label : labels) set |= Labels{1} << label;
    return set;
}

/// Floats if any operand is, and otherwise i64.
Type factor_type(Context& cx, const std::vector<Array>& arrays) {
    Type integers;
    for (const Array& array : arrays) {
        if (array.type.origin == Origin::wide) integers.origin = Origin::wide;
    }
    if (std::ranges::none_of(arrays, [](const Array& x) { return is_inexact(x.type.dtype); }))
        return integers;
    Type type = float_type(cx, settled_type(cx, promote(cx, arrays)));
    if (type.origin == Origin::blank) type.origin = Origin::plain;
    return type;
}

struct Factor {
    NodeId node;
    std::vector<Label> labels;
};

class Contraction {
public:
    Contraction(Context& cx, std::vector<Factor> factors, const std::vector<Label>& result,
                ir::MathMode math)
        : g_(cx.graph), factors_(std::move(factors)), result_(result), math_(math) {
        // What one factor alone has is summed before anything is multiplied.
        for (Factor& factor : factors_) {
            Labels needed = set_of(result);
            for (const Factor& other : factors_)
                needed |= &other == &factor ? 0 : set_of(other.labels);
            if ((set_of(factor.labels) & ~needed) != 0)
                factor = summed({factor}, set_of(factor.labels) & needed);
        }
    }

    [[nodiscard]] std::vector<ContractionOrder> orders() const {
        std::vector<Labels> sets;
        for (const Factor& factor : factors_) sets.push_back(set_of(factor.labels));
        return cheap_orders(sets, set_of(result_));
    }

    NodeId in_order(const ContractionOrder& order) {
        std::vector<Factor> rest = factors_;
        for (const Pairing& pairing : order) {
            rest.push_back(summed({rest[pairing.first], rest[pairing.second]}, pairing.kept));
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(pairing.second));
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(pairing.first));
        }
        return aligned(rest[0], result_);
    }

    /// The host chooses the order when it knows the sizes.
    NodeId in_cheapest(const std::vector<ContractionOrder>& orders) {
        Nodes costs;
        for (const ContractionOrder& order : orders) costs.push_back(products_of(order));
        NodeId least = costs[0];
        for (const NodeId cost : costs) least = g_.apply(Op::minimum, {least, cost});

        const ir::SlotId slot =
            g_.new_slot({g_.dtype(factors_[0].node), static_cast<int>(result_.size())});
        const ir::BlockId start = g_.block;
        std::vector<ir::BlockId> ends;
        const auto take = [&](const ContractionOrder& order, ir::BlockId block) {
            g_.block = block;
            g_.assign(slot, in_order(order));
            ends.push_back(block);
        };
        for (std::size_t i = 0; i + 1 < orders.size(); ++i) {
            const auto [yes, no] = g_.branch(g_.apply(Op::equal, {costs[i], least}));
            take(orders[i], yes);
            g_.block = no;
        }
        take(orders.back(), g_.block);
        g_.join(start, ends);
        return g_.input(slot);
    }

private:
    /// With an axis for each of the labels, which has size 1 where the factor lacks it.
    NodeId aligned(const Factor& factor, const std::vector<Label>& labels) {
        ir::Attributes axes;
        for (const Label label : labels) {
            const auto found = std::ranges::find(factor.labels, label);
            axes.push_back(found == factor.labels.end() ? -1 : found - factor.labels.begin());
        }
        return g_.rearrange(factor.node, std::move(axes));
    }

    /// The product of the factors, summed over all labels but `kept`.
    Factor summed(const std::vector<Factor>& factors, Labels kept) {
        std::vector<Label> labels;
        const auto add = [&](const std::vector<Label>& candidates, Labels wanted) {
            for (const Label label : candidates) {
                if (has(wanted & ~set_of(labels), label)) labels.push_back(label);
            }
        };
        add(result_, kept);
        for (const Factor& factor : factors) add(factor.labels, kept);
        const std::vector<Label> outer = labels;
        for (const Factor& factor : factors) add(factor.labels, ~kept);

        NodeId product = aligned(factors[0], labels);
        if (factors.size() > 1) {
            const Setting math(g_.math, math_);
            product = g_.apply(Op::multiply, {product, aligned(factors[1], labels)});
        }
        ir::Attributes inner(labels.size() - outer.size());
        std::iota(inner.begin(), inner.end(), std::ssize(outer));
        return {inner.empty() ? product : g_.reduce(product, ir::Combiner::sum, inner), outer};
    }

    /// How many it takes, as a host f64.
    NodeId products_of(const ContractionOrder& order) {
        std::map<Label, NodeId> sizes;
        for (const Factor& factor : factors_) {
            for (int axis = 0; axis < std::ssize(factor.labels); ++axis) {
                const NodeId size = g_.cast(g_.dim(factor.node, axis), DType::f64);
                NodeId& known = sizes.try_emplace(factor.labels[axis], size).first->second;
                known = g_.apply(Op::maximum, {known, size});
            }
        }
        NodeId total = g_.number(0, DType::f64);
        for (const Pairing& pairing : order) {
            NodeId count = g_.number(1, DType::f64);
            for (const auto& [label, size] : sizes) {
                if (has(pairing.visited, label)) count = g_.apply(Op::multiply, {count, size});
            }
            total = g_.apply(Op::add, {total, count});
        }
        return total;
    }

    ir::GraphBuilder& g_;
    std::vector<Factor> factors_;
    const std::vector<Label>& result_;
    ir::MathMode math_;  ///< of its multiplications
};

}  // namespace

Array contract(Context& cx, std::vector<LabelledArray> operands, const std::vector<Label>& result) {
    const bool only_moves_axes = operands.size() == 1 && operands[0].labels.size() == result.size();
    std::vector<Array> arrays;
    std::ranges::transform(operands, std::back_inserter(arrays), &LabelledArray::array);
    const Type type = only_moves_axes ? settled_type(cx, arrays[0].type) : factor_type(cx, arrays);
    std::vector<Factor> factors;
    for (LabelledArray& operand : operands)
        factors.push_back({convert(cx, operand.array, type).node, std::move(operand.labels)});

    Contraction contraction(cx, std::move(factors), result, math_of_product(cx, arrays, type));
    const std::vector<ContractionOrder> orders = contraction.orders();
    const bool has_choice = orders.size() > 1 && !cx.in_fn();
    return cx.array(has_choice ? contraction.in_cheapest(orders) : contraction.in_order(orders[0]),
                    type);
}

}  // namespace gk::check
