#include "tests/reference/evaluator.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace gk::reference {
namespace {

using namespace ir;

constexpr int max_passes = 10'000;

class Evaluator {
public:
    explicit Evaluator(const Program& program)
        : program_(program),
          graph_(program.graph),
          variables_(free_variables(graph_)),
          terms_(terms_in(graph_)),
          values_(graph_.size()),
          slots_(program.slots.size()) {}

    std::vector<Tensor> run(const std::vector<Tensor>& arguments) {
        for (std::size_t i = 0; i < arguments.size(); ++i)
            slots_[program_.arguments[i]] = arguments[i];
        run_region(0);
        std::vector<Tensor> results;
        for (const SlotId slot : program_.results) results.push_back(slots_[slot]);
        return results;
    }

private:
    void run_block(const Block& block) {
        for (const NodeId id : block.nodes) {
            if (variables_[id].empty()) compute(id);
        }
        for (const auto& [slot, value] : block.assignments) slots_[slot] = values_[value];
    }

    /// Returns the body that is being left, or nothing at the program's end.
    std::optional<RegionId> run_region(RegionId id) {
        const Region& region = program_.regions[id];
        for (const Region::Step& step : region.steps) {
            if (const auto* block = std::get_if<BlockId>(&step)) {
                run_block(program_.blocks[*block]);
                continue;
            }
            const RegionId body = std::get<Region::Scope>(step).body;
            if (const std::optional<RegionId> left = run_region(body); left != body) return left;
        }
        if (const auto* branch = region.ends_with<Region::Branch>())
            return run_region(slots_[branch->condition].integer() != 0 ? branch->yes : branch->no);
        if (const auto* leave = region.ends_with<Region::Leave>()) return leave->body;
        for (const auto* loop = region.ends_with<Region::Loop>(); loop != nullptr;) {
            require(++passes_ < max_passes, "a loop is too long");
            if (const std::optional<RegionId> left = run_region(loop->body); left != loop->body)
                return left;
        }
        return std::nullopt;
    }

    /// The nodes before `owner` that must be computed again whenever these variables change.
    [[nodiscard]] std::vector<NodeId> body_of(NodeId owner, std::span<const NodeId> bound) const {
        std::vector<NodeId> body;
        for (NodeId id = 0; id < owner; ++id) {
            const auto is_bound = [&](NodeId variable) {
                return std::ranges::count(bound, variable) > 0;
            };
            const auto is_set = [&](NodeId variable) {
                return is_bound(variable) || std::ranges::count(variables_[owner], variable) > 0;
            };
            if (graph_[id].kind != NodeKind::variable &&
                std::ranges::any_of(variables_[id], is_bound) &&
                std::ranges::all_of(variables_[id], is_set))
                body.push_back(id);
        }
        return body;
    }

    /// All elements go round together, and each keeps its values once its condition has failed.
    std::vector<Tensor> loop(NodeId id) {
        const LoopParts parts(graph_[id]);
        const std::vector<NodeId> body = body_of(id, parts.variables);
        std::vector<Tensor> state;
        for (const NodeId initial : parts.initial) state.push_back(values_[initial]);
        for (int pass = 0;; ++pass) {
            require(pass < max_passes, "a loop is too long");
            for (std::size_t i = 0; i < state.size(); ++i) values_[parts.variables[i]] = state[i];
            for (const NodeId inside : body) compute(inside);
            const Tensor& goes_on = values_[parts.condition];
            const Index shape = common_shape(tensors_of(graph_[id].operands, values_));
            for (std::size_t i = 0; i < state.size(); ++i) {
                state[i] = Tensor::make(shape, [&](const Index& index) {
                    return apply(Op::select, graph_[parts.next[i]].dtype,
                                 std::array{goes_on.at(index), values_[parts.next[i]].at(index),
                                            state[i].at(index)});
                });
            }
            if (std::ranges::none_of(goes_on.elements,
                                     [](const Element& x) { return x.value.bits != 0; }))
                return state;
        }
    }

    /// Combines strictly from the left, which is right for the exact fns that tests give it.
    std::vector<Tensor> custom_fold(NodeId id) {
        const FoldParts parts(graph_[id]);
        std::vector<NodeId> bound(parts.earlier.begin(), parts.earlier.end());
        bound.insert(bound.end(), parts.later.begin(), parts.later.end());
        const std::vector<NodeId> body = body_of(id, bound);
        const Index shape = values_[parts.arrays[0]].shape;
        const Destinations destinations(parts, values_);
        const Index& rows = destinations.shape;
        const bool scans = graph_[id].kind == NodeKind::scan;
        // One element is its own result. Times the identity, a complex one's NaN would reach both
        // parts.
        const bool has_lone_elements = !parts.offsets && count(rows) == count(shape);
        std::vector<Tensor> states;
        std::vector<Tensor> running;
        for (std::size_t i = 0; i < parts.arrays.size(); ++i) {
            states.push_back(
                {rows, std::vector(count(rows),
                                   scans ? Element{} : values_[parts.identity[i]].elements[0])});
            running.push_back({shape});
        }
        for_each_index(shape, [&](const Index& index) {
            const std::optional<Index> place = destinations.of(index);
            if (!place) return;
            for (std::size_t i = 0; i < states.size(); ++i) {
                values_[parts.earlier[i]] = {{}, {states[i].at(*place)}};
                values_[parts.later[i]] = {{}, {values_[parts.arrays[i]].at(index)}};
            }
            const bool is_first =
                scans ? index[parts.axes[0]] == 0 || restarts_at(parts, values_, index)
                      : has_lone_elements;
            for (const NodeId inside : is_first ? std::span<const NodeId>() : body) compute(inside);
            for (std::size_t i = 0; i < states.size(); ++i) {
                states[i].at(*place) =
                    values_[is_first ? parts.later[i] : parts.combined[i]].elements[0];
                running[i].elements.push_back(states[i].at(*place));
            }
        });
        if (parts.offsets) return states;
        for (Tensor& state : states) {
            for (std::size_t i = parts.axes.size(); i-- > 0;)
                state.shape.erase(state.shape.begin() + parts.axes[i]);
        }
        return scans ? running : states;
    }

    static Element position(const Element& index, std::int64_t size, const Element& guard,
                            bool from_end) {
        require(guard.is_known() && (index.is_known() || guard.value.bits == 0),
                "an index is too close to call");
        const std::int64_t place =
            index.value.as_int() + (from_end && index.value.as_int() < 0 ? size : 0);
        const bool is_inside = place >= 0 && place < size;
        require(is_inside || guard.value.bits == 0, "an index is out of range");
        return {Scalar::of_int(is_inside ? place : 0), index.radius};
    }

    /// The multiplications of halves that a sum adds up.
    static std::set<const Node*> terms_in(const Graph& graph) {
        std::set<const Node*> summed;
        for (NodeId id = graph.size(); id-- > 0;) {
            const Node& node = graph[id];
            const bool sums =
                node.kind == NodeKind::reduce && FoldParts(node).combiner == Combiner::sum;
            const bool multiplies = node.kind == NodeKind::elementwise &&
                                    (node.op == Op::multiply || node.op == Op::divide);
            if (!sums && !(summed.contains(&node) && (multiplies || is_marker(node.kind))))
                continue;
            for (const NodeId operand : node.operands) summed.insert(&graph[operand]);
        }
        std::erase_if(summed, [](const Node* node) { return !factor_type(node->math); });
        return summed;
    }

    [[nodiscard]] Tensor per_element(const Node& node, const Tensors& operands) const {
        const std::optional<DType> half =
            terms_.contains(&node) ? factor_type(node.math) : std::nullopt;
        std::vector<Element> arguments(operands.size());
        return Tensor::make(common_shape(operands), [&](const Index& index) {
            for (std::size_t i = 0; i < operands.size(); ++i) arguments[i] = operands[i]->at(index);
            if (node.kind == NodeKind::stretch) return arguments[0];
            if (half) {
                for (Element& factor : arguments) factor = perhaps_rounded(factor, *half);
            }
            if (node.kind == NodeKind::elementwise) return apply(node.op, node.dtype, arguments);
            return position(arguments[0], arguments[1].value.as_int(), arguments[2],
                            PositionParts(node).counts_from_end);
        });
    }

    static Tensor joined(const Tensors& parts) {
        const auto whole = [&](const Tensor* part) {
            return Tensor::make(common_shape(parts),
                                [&](const Index& index) { return part->at(index); });
        };
        return {common_shape(parts), whole(parts[0]).elements, whole(parts[1]).elements};
    }

    static Tensor table(const Node& node) {
        const TableParts parts(node);
        Tensor tensor{{parts.shape.begin(), parts.shape.end()}};
        for (const Scalar& element : parts.elements()) tensor.elements.push_back({element});
        return tensor;
    }

    Tensor value_of(NodeId id) {
        const Node& node = graph_[id];
        const Tensors operands = tensors_of(node.operands, values_);
        switch (node.kind) {
            case NodeKind::input: return slots_[input_index(node)];
            case NodeKind::constant: return Tensor::of(constant_value(node));
            case NodeKind::table: return table(node);
            case NodeKind::mark:
            case NodeKind::stop_gradient:
            case NodeKind::opaque: return *operands[0];
            case NodeKind::dim:
                return Tensor::of(Scalar::of_int(operands[0]->shape[DimParts(node).axis]));
            case NodeKind::iota:
                return Tensor::make({operands[0]->integer()},
                                    [](const Index& i) { return Element{Scalar::of_int(i[0])}; });
            case NodeKind::elementwise:
                if (node.op == Op::complex) return joined(operands);
                if (node.op == Op::real || node.op == Op::imag)
                    return operands[0]->part(node.op == Op::real ? 0 : 1);
                [[fallthrough]];
            case NodeKind::stretch:
            case NodeKind::position: return per_element(node, operands);
            case NodeKind::reduce:
            case NodeKind::group_reduce:
            case NodeKind::scan:
                if (FoldParts(node).combiner == Combiner::recurrence)
                    return recurrence(node, values_);
                if (FoldParts(node).combiner != Combiner::custom) return fold(node, values_);
                return (parts_[id] = custom_fold(id))[0];
            case NodeKind::scatter: return scatter(node, values_);
            case NodeKind::sort: return sort(node, values_);
            case NodeKind::fourier: return fourier(node, values_);
            case NodeKind::loop: return (parts_[id] = loop(id))[0];
            case NodeKind::result:
                return parts_.at(ResultParts(node).whole)[ResultParts(node).index];
            case NodeKind::require:
            case NodeKind::print:
            case NodeKind::assertion:
                for (const Element& holds : operands[0]->elements)
                    require(holds.value.bits != 0, node.text.c_str());
                return {};
            case NodeKind::rearrange:
            case NodeKind::broadcast:
            case NodeKind::reshape:
            case NodeKind::slice:
            case NodeKind::concat:
            case NodeKind::pad:
            case NodeKind::windows:
            case NodeKind::gather:
            case NodeKind::update: return index_map(node, values_);
            case NodeKind::gradient:
            case NodeKind::variable: break;
        }
        unexpected(node);
    }

    void compute(NodeId id) { values_[id] = value_of(id); }

    const Program& program_;
    const Graph& graph_;
    std::vector<std::vector<NodeId>> variables_;
    std::set<const Node*> terms_;
    std::vector<Tensor> values_;
    std::vector<Tensor> slots_;
    int passes_ = 0;                               ///< of all the host's loops together
    std::map<NodeId, std::vector<Tensor>> parts_;  ///< of the nodes that have several results
};

}  // namespace

Tensors tensors_of(NodeSpan nodes, const std::vector<Tensor>& values) {
    Tensors all;
    for (const NodeId id : nodes) all.push_back(&values[id]);
    return all;
}

std::vector<Tensor> run(const Program& program, const std::vector<Tensor>& arguments) {
    return Evaluator(program).run(arguments);
}

}  // namespace gk::reference
