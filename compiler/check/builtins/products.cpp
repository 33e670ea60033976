// `einsum` and `tensordot`: their ways to say which axes go together.
#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/builtins/contraction.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// A letter's label is its place here. The axes of `...` follow, counted from the last.
constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr Label last_of_ellipsis = letters.size();
constexpr std::string_view ellipsis = "...";

/// As in NumPy. The search for an order takes time in the cube of this.
constexpr std::size_t max_einsum_operands = 64;

std::string describe(Label label) {
    return label < last_of_ellipsis ? fmt::format("'{}'", letters[label]) : "an axis of '...'";
}

class Einsum {
public:
    Einsum(Context& cx, std::string spec) : cx_(cx), g_(cx.graph) {
        std::erase(spec, ' ');
        if (const std::size_t arrow = spec.find("->"); arrow != std::string::npos) {
            output_ = spec.substr(arrow + 2);
            spec.resize(arrow);
        }
        for (std::size_t start = 0; start <= spec.size(); start += inputs_.back().size() + 1)
            inputs_.push_back(spec.substr(start, spec.find(',', start) - start));
    }

    Array of(const std::vector<Array>& arrays) {
        if (arrays.size() != inputs_.size()) {
            cx_.fail(ErrorKind::argument,
                     fmt::format("the spec has letters for {} operand{}, and 'einsum' is given {}",
                                 inputs_.size(), inputs_.size() == 1 ? "" : "s", arrays.size()));
        }
        std::vector<LabelledArray> operands;
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            const std::vector<Label> labels = input_labels(i, arrays[i].rank);
            for (int axis = 0; axis < arrays[i].rank; ++axis)
                note_use(labels[axis], {i, axis, g_.dim(arrays[i].node, axis)});
            operands.push_back(diagonal({arrays[i], labels}));
        }
        return contract(cx_, std::move(operands), output_ ? named_result() : implied_result());
    }

private:
    struct Use {
        std::size_t operand;
        int axis;
        NodeId size;
    };

    /// The labels of one part of the spec, whose `...` stands for that many axes.
    [[nodiscard]] std::vector<Label> labels_of(std::string_view part, int skipped) const {
        std::vector<Label> labels;
        const std::size_t dots = part.find(ellipsis);
        for (std::size_t at = 0; at < part.size(); at += at == dots ? ellipsis.size() : 1) {
            if (at == dots) {
                for (int i = skipped; i-- > 0;) labels.push_back(last_of_ellipsis + i);
            } else if (const std::size_t label = letters.find(part[at]); label < letters.size()) {
                labels.push_back(static_cast<Label>(label));
            } else {
                cx_.fail(ErrorKind::value,
                         fmt::format("\"{}\" in the spec of 'einsum' is not letters with at most "
                                     "one '...'",
                                     part),
                         "a spec looks like \"ij,jk->ik\"");
            }
        }
        return labels;
    }

    std::vector<Label> input_labels(std::size_t operand, int rank) {
        const std::string& part = inputs_[operand];
        const int skipped = rank - static_cast<int>(labels_of(part, 0).size());
        if (skipped < 0 || (skipped > 0 && part.find(ellipsis) == std::string::npos)) {
            cx_.fail(ErrorKind::rank,
                     fmt::format("operand {} of 'einsum' has rank {}, and \"{}\" names {} axes",
                                 operand + 1, rank, part, rank - skipped),
                     skipped > 0 ? "'...' stands for any further axes" : "");
        }
        ellipsis_rank_ = std::max(ellipsis_rank_, skipped);
        return labels_of(part, skipped);
    }

    /// Between operands, a size of 1 broadcasts.
    void note_use(Label label, const Use& use) {
        const auto is = [&](NodeId a, NodeId b) { return g_.apply(Op::equal, {a, b}); };
        const NodeId one = g_.integer(1);
        for (const Use& earlier : uses_[label]) {
            NodeId agree = is(earlier.size, use.size);
            if (earlier.operand != use.operand)
                agree = g_.either(agree, g_.either(is(earlier.size, one), is(use.size, one)));
            cx_.require(agree, ErrorKind::shape,
                        fmt::format("in 'einsum', {} has size {{}} as axis {} of operand {}, and "
                                    "size {{}} as axis {} of operand {}",
                                    describe(label), earlier.axis, earlier.operand + 1, use.axis,
                                    use.operand + 1),
                        {earlier.size, use.size});
        }
        uses_[label].push_back(use);
    }

    /// With one axis for all those that share a label.
    LabelledArray diagonal(const LabelledArray& x) {
        std::vector<Label> distinct;
        for (const Label label : x.labels) {
            if (std::ranges::count(distinct, label) == 0) distinct.push_back(label);
        }
        if (distinct.size() == x.labels.size()) return x;
        Nodes positions;
        for (int axis = 0; axis < x.array.rank; ++axis) {
            const auto place = std::ranges::find(distinct, x.labels[axis]) - distinct.begin();
            positions.push_back(g_.along(g_.iota(g_.dim(x.array.node, axis)),
                                         static_cast<int>(place),
                                         static_cast<int>(distinct.size())));
        }
        return {cx_.array(g_.gather(x.array.node, positions), x.array.type), distinct};
    }

    [[nodiscard]] std::vector<Label> implied_result() const {
        std::vector<Label> result = labels_of(ellipsis, ellipsis_rank_);
        for (const auto& [label, uses] : uses_) {
            if (label < last_of_ellipsis && uses.size() == 1) result.push_back(label);
        }
        return result;
    }

    [[nodiscard]] std::vector<Label> named_result() const {
        const std::string& part = output_.value();
        if (ellipsis_rank_ > 0 && part.find(ellipsis) == std::string::npos)
            cx_.fail(ErrorKind::value, "the result of 'einsum' needs '...', as its operands have");
        std::vector<Label> result = labels_of(part, ellipsis_rank_);
        for (const Label label : result) {
            if (uses_.contains(label) && std::ranges::count(result, label) == 1) continue;
            cx_.fail(ErrorKind::value,
                     fmt::format("the result of 'einsum' has {}{}", describe(label),
                                 uses_.contains(label) ? " twice" : ", which no operand has"));
        }
        return result;
    }

    Context& cx_;
    ir::GraphBuilder& g_;
    std::vector<std::string> inputs_;
    std::optional<std::string> output_;
    std::map<Label, std::vector<Use>> uses_;
    int ellipsis_rank_ = 0;
};

Value einsum(Context& cx, const Arguments& a) {
    if (a.size() - 1 > max_einsum_operands) {
        cx.fail(ErrorKind::limit,
                fmt::format("'einsum' takes at most {} operands", max_einsum_operands));
    }
    std::vector<Array> operands;
    for (std::size_t i = 1; i < a.size(); ++i) operands.push_back(a.array(i));
    return Einsum(cx, a.string(0)).of(operands);
}

/// The axes that `tensordot` sums over: those of a, and those of b.
std::pair<ir::Attributes, ir::Attributes> summed_axes(Context& cx, const Value& given, int of_a,
                                                      int of_b) {
    const std::vector<Value> items = unpack(cx, given);
    if (items.size() == 2)
        return {axes_argument(cx, items[0], of_a), axes_argument(cx, items[1], of_b)};
    const std::optional<Scalar> count = cx.fixed_value(integer_argument(cx, given, "'axes'"));
    if (!count || count->as_int() < 0 || count->as_int() > std::min(of_a, of_b)) {
        cx.fail(ErrorKind::rank,
                fmt::format("for arrays of the ranks {} and {}, 'axes' of 'tensordot' must be a "
                            "constant from 0 to {}",
                            of_a, of_b, std::min(of_a, of_b)),
                "or list the axes of each, as in axes=([1], [0])");
    }
    ir::Attributes last(count->as_int());
    ir::Attributes first(count->as_int());
    std::iota(last.begin(), last.end(), of_a - count->as_int());
    std::iota(first.begin(), first.end(), 0);
    return {last, first};
}

Value tensordot(Context& cx, const Arguments& arguments) {
    ir::GraphBuilder& g = cx.graph;
    const Array a = arguments.array(0);
    const Array b = arguments.array(1);
    const auto [of_a, of_b] =
        summed_axes(cx, arguments.has(2) ? arguments[2] : cx.untyped(g.integer(2)), a.rank, b.rank);
    if (of_a.size() != of_b.size()) {
        cx.fail(ErrorKind::argument,
                fmt::format("'tensordot' sums over as many axes of a as of b, not {} and {}",
                            of_a.size(), of_b.size()));
    }
    std::vector<Label> result(a.rank + b.rank);
    std::iota(result.begin(), result.end(), 0);
    const std::vector<Label> left(result.begin(), result.begin() + a.rank);
    std::vector<Label> right(result.begin() + a.rank, result.end());
    for (std::size_t i = 0; i < of_a.size(); ++i) {
        const Nodes sizes{g.dim(a.node, static_cast<int>(of_a[i])),
                          g.dim(b.node, static_cast<int>(of_b[i]))};
        cx.require(g.apply(Op::equal, sizes), ErrorKind::shape,
                   fmt::format("'tensordot' sums over axis {} of a, of size {{}}, and axis {} of "
                               "b, of size {{}}",
                               of_a[i], of_b[i]),
                   sizes);
        std::erase(result, left[of_a[i]]);
        std::erase(result, right[of_b[i]]);
        right[of_b[i]] = left[of_a[i]];
    }
    return contract(cx, {{a, left}, {b, right}}, result);
}

}  // namespace

std::vector<Builtin> product_builtins() {
    using enum Place;
    return {
        {"einsum", "spec, operand, ...", arrays, einsum,
         R"(the sum of products that a spec such as "ij,jk->ik" describes. Three or more operands )"
         "are taken in pairs, in a cheap order."},
        {"tensordot", "a, b, axes=2", arrays, tensordot,
         "the sum of products over that many of a's last axes and b's first, or over a pair of "
         "lists of axes."},
    };
}

}  // namespace gk::check
