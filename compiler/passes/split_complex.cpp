// The program keeps its blocks and regions, and its nodes are made again in order. The copy of a
// complex node is a `complex` of two real ones, so GraphBuilder::parts finds those again.
#include "compiler/passes/split_complex.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/ir/shape_sources.hpp"

namespace gk::passes {
namespace {

using namespace ir;

class Splitter {
public:
    explicit Splitter(Program program)
        : from_(std::exchange(program.graph, {})),
          block_of_(std::exchange(program.block_of, {})),
          shapes_(from_),
          has_gradient_(std::ranges::count(from_, NodeKind::gradient, &Node::kind) > 0) {
        g_.program = std::move(program);
        for (Block& block : g_.program.blocks) block.nodes.clear();
    }

    Program run() && {
        split_slots();
        for (NodeId id = 0; id < from_.size(); ++id) {
            g_.block = block_of_[id];
            g_.site = from_[id].site;
            g_.math = from_[id].math;
            copies_.push_back(copy(from_[id]));
        }
        for (g_.block = 0; g_.block < g_.program.blocks.size(); ++g_.block) split_assignments();
        return std::move(g_.program);
    }

private:
    /// The real part keeps the slot's number.
    void split_slots() {
        Program& program = g_.program;
        std::set<SlotId> outer(program.arguments.begin(), program.arguments.end());
        outer.insert(program.results.begin(), program.results.end());
        for (SlotId slot = program.slots.size(); slot-- > 0;) {
            Slot& form = program.slots[slot];
            if (!is_complex(form.dtype) || outer.contains(slot)) continue;
            form.dtype = part_type(form.dtype);
            imaginary_slots_[slot] = g_.new_slot(form);
        }
        for (Region& region : program.regions) {
            auto* const loop = std::get_if<Region::Loop>(&region.ending);
            if (loop == nullptr) continue;
            for (const auto& [real, imaginary] : imaginary_slots_) {
                if (std::ranges::count(loop->carried, real) > 0) loop->carried.push_back(imaginary);
            }
        }
    }

    void split_assignments() {
        for (const auto& [slot, value] :
             std::exchange(g_.program.blocks[g_.block].assignments, {})) {
            g_.site = from_[value].site;
            const auto imaginary = imaginary_slots_.find(slot);
            if (imaginary == imaginary_slots_.end()) {
                g_.assign(slot, copies_[value]);
            } else {
                g_.assign(slot, part(value, 0));
                g_.assign(imaginary->second, part(value, 1));
            }
        }
    }

    [[nodiscard]] bool is_whole(NodeId id) const { return is_complex(from_[id].dtype); }

    /// In the shape of the whole. Each part of a real node is that node.
    NodeId part(NodeId id, int which) {
        if (!is_whole(id)) return copies_[id];
        const Node& node = from_[id];
        if (!is_operation(node, Op::complex)) return g_.parts(copies_[id])[which];
        const NodeId own = node.operands[which];
        return shapes_.have_one_shape(own, id)
                   ? copies_[own]
                   : g_.stretch(copies_[own], {copies_[node.operands[1 - which]]});
    }

    Nodes parts(NodeSpan nodes, int which) {
        Nodes all;
        for (const NodeId id : nodes) all.push_back(part(id, which));
        return all;
    }

    /// With both parts in the place of each complex node.
    Nodes flattened(NodeSpan nodes) {
        Nodes all;
        for (const NodeId id : nodes) {
            for (int which = 0; which < part_count(from_[id].dtype); ++which)
                all.push_back(part(id, which));
        }
        return all;
    }

    template <typename Make>
    NodeId of_parts(Make make) {
        const NodeId real = make(0);
        return g_.complex(real, make(1));
    }

    NodeId copy_whole(Node node) {
        for (NodeId& operand : node.operands) operand = copies_[operand];
        return g_.copy(std::move(node));
    }

    NodeId with_operands(Node node, Nodes operands) {
        node.dtype = part_type(node.dtype);
        node.operands = std::move(operands);
        return g_.copy(std::move(node));
    }

    NodeId copy(const Node& node) {
        if (node.kind == NodeKind::result) return result(node);
        const bool takes_complex =
            std::ranges::any_of(node.operands, [&](NodeId id) { return is_whole(id); });
        if ((!takes_complex && !is_complex(node.dtype)) || is_operation(node, Op::complex) ||
            node.kind == NodeKind::fourier)
            return copy_whole(node);
        if (node.kind == NodeKind::input) return input(node);
        if (node.kind == NodeKind::elementwise)
            return part(node.operands[0], node.op == Op::real ? 0 : 1);
        if (node.kind == NodeKind::dim)
            return g_.dim(part(DimParts(node).array, 0), DimParts(node).axis);
        if (node.kind == NodeKind::loop ||
            (is_fold(node.kind) && FoldParts(node).combiner == Combiner::custom))
            return with_operands(node, flattened(node.operands));
        if (is_fold(node.kind)) return fold(node);
        if (node.kind == NodeKind::scatter) return scatter(ScatterParts(node));
        if (!is_index_map(node.kind) && node.kind != NodeKind::variable) refuse();
        return on_each_part(node);
    }

    NodeId on_each_part(const Node& node) {
        return of_parts(
            [&](int which) { return with_operands(node, parts(node.operands, which)); });
    }

    [[noreturn]] void refuse() const {
        fail_at(g_.program.sites, g_.site, dsl::ErrorKind::type, "complex numbers have no order",
                "use abs(z), real(z) or imag(z)");
    }

    NodeId input(const Node& node) {
        const SlotId slot = input_index(node);
        const auto imaginary = imaginary_slots_.find(slot);
        if (imaginary == imaginary_slots_.end()) return g_.input(slot);
        return of_parts([&](int which) { return g_.input(which == 0 ? slot : imaginary->second); });
    }

    /// The first operands of a loop or a custom fold have the types of its results.
    NodeId result(const Node& node) {
        const auto [whole, index] = ResultParts(node);
        std::size_t place = 0;
        for (const NodeId earlier : NodeSpan(from_[whole].operands).first(index))
            place += part_count(from_[earlier].dtype);
        const auto own = [&, whole = whole](int which) {
            return g_.result(copies_[whole], place + which, part_type(node.dtype));
        };
        return is_complex(node.dtype) ? of_parts(own) : own(0);
    }

    NodeId scatter(const ScatterParts& scatter) {
        if (scatter.combiner != Combiner::sum && scatter.combiner != Combiner::replace) refuse();
        return of_parts([&](int which) {
            const NodeId base = part(scatter.base, which);
            return g_.scatter(base, scatter.combiner, part(scatter.values, which),
                              copies_[scatter.guard], parts(scatter.positions, which));
        });
    }

    NodeId fold(const Node& node) {
        const FoldParts fold(node);
        const bool is_recurrence = fold.combiner == Combiner::recurrence;
        if (fold.combiner == Combiner::sum && node.kind == NodeKind::reduce)
            return of_parts([&](int which) { return sum(node, which); });
        if (fold.combiner == Combiner::sum || (is_recurrence && !is_whole(fold.arrays[0])))
            return on_each_part(node);
        if (fold.combiner != Combiner::product && !is_recurrence) refuse();
        return has_gradient_ ? copy_whole(node) : multiplying_fold(node);
    }

    /// Each part of a complex product has two terms. Summed apart, they are real products, which
    /// the planner knows.
    NodeId sum(const Node& node, int which) {
        const NodeId terms = FoldParts(node).arrays[0];
        const auto summed = [&](NodeId copy) { return with_operands(node, {copy}); };
        const auto is_product = [&](NodeId id) {
            return is_operation(from_[id], Op::multiply) && shapes_.have_one_shape(id, terms);
        };
        if (is_operation(from_[terms], Op::complex)) {
            const Node& own = from_[from_[terms].operands[which]];
            if ((is_operation(own, Op::add) || is_operation(own, Op::subtract)) &&
                std::ranges::all_of(own.operands, is_product)) {
                return g_.apply(
                    own.op, {summed(copies_[own.operands[0]]), summed(copies_[own.operands[1]])});
            }
        }
        return summed(part(terms, which));
    }

    /// A product or a recurrence, as a custom fold. It works in c128, since errors compound.
    NodeId multiplying_fold(const Node& node) {
        const FoldParts fold(node);
        Nodes arrays = flattened(fold.arrays);
        for (NodeId& array : arrays) array = g_.cast(array, DType::f64);
        Nodes variables;
        std::generate_n(std::back_inserter(variables), 2 * arrays.size(),
                        [&] { return g_.variable(DType::f64); });
        const auto number_at = [&](std::size_t i) {
            return g_.complex(variables[i], variables[i + 1]);
        };
        const NodeId later_factor = number_at(arrays.size());
        Nodes numbers{g_.apply(Op::multiply, {number_at(0), later_factor})};
        if (fold.combiner == Combiner::recurrence) {
            numbers.push_back(g_.apply(
                Op::add, {g_.apply(Op::multiply, {number_at(2), later_factor}), number_at(6)}));
        }
        Nodes combined;
        for (const NodeId number : numbers)
            std::ranges::copy(g_.parts(number), std::back_inserter(combined));
        Nodes identity;
        if (node.kind != NodeKind::scan)
            identity = {g_.number(1, DType::f64), g_.number(0, DType::f64)};
        std::optional<NodeId> bounds = fold.offsets ? fold.offsets : fold.restarts;
        if (bounds) bounds = copies_[*bounds];
        const NodeId whole = g_.custom_fold(node.kind, {fold.axes.begin(), fold.axes.end()}, arrays,
                                            variables, combined, identity, bounds);
        return of_parts([&](int which) {
            return g_.cast(g_.result(whole, arrays.size() - 2 + which, DType::f64),
                           part_type(node.dtype));
        });
    }

    Graph from_;
    std::vector<BlockId> block_of_;
    ShapeSources shapes_;
    bool has_gradient_;
    GraphBuilder g_;
    Nodes copies_;
    std::map<SlotId, SlotId> imaginary_slots_;
};

}  // namespace

Program split_complex(Program program) {
    if (std::ranges::none_of(program.graph, is_complex, &Node::dtype)) return program;
    return Splitter(std::move(program)).run();
}

}  // namespace gk::passes
