#include "compiler/ir/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "compiler/ir/dependence.hpp"
#include "compiler/ir/nest.hpp"

namespace gk::ir {
namespace {

/// The rules of one node or value.
struct Rules {
    std::string_view what;
    std::size_t id;

    void operator()(bool holds, std::string_view rule) const {
        if (!holds) throw std::logic_error(fmt::format("{} {} breaks a rule: {}", what, id, rule));
    }
};

template <typename Item>
void verify_order(const Item& item, const Rules& rule) {
    rule(std::ranges::all_of(item.operands,
                             [&](std::uint32_t operand) { return operand < rule.id; }),
         "operands precede their users");
}

template <typename Item>
void verify_operation(const std::vector<Item>& all, const Item& item, const Rules& rule) {
    const OpInfo& op = info(item.op);
    rule(std::ssize(item.operands) == op.arity, "an operation has its arity");
    const DType type = all[item.operands.back()].dtype;
    if (item.op == Op::select) {
        rule(all[item.operands[0]].dtype == DType::boolean && all[item.operands[1]].dtype == type &&
                 item.dtype == type,
             "a select chooses by a bool between values of its type");
    }
    if (op.rule == TypeRule::special) return;
    rule(
        std::ranges::all_of(item.operands, [&](std::uint32_t id) { return all[id].dtype == type; }),
        "nothing converts implicitly");
    rule(!is_half(type), "halves are only stored");
    rule(!is_complex(type), "work on complex numbers is done on their parts");
    const bool gives_bool = op.rule == TypeRule::comparison || op.rule == TypeRule::predicate;
    rule(item.dtype == (gives_bool ? DType::boolean : type), "a result has its operation's type");
}

template <typename Item>
void verify_loop(const std::vector<Item>& all, const Item& item, const Rules& rule) {
    rule(item.operands.size() % 3 == 1, "a loop has three operands a variable, and a condition");
    const LoopParts loop(item.operands);
    rule(all[loop.condition].dtype == DType::boolean, "a condition is a bool");
    for (std::size_t i = 0; i < loop.variables.size(); ++i) {
        const DType type = all[loop.variables[i]].dtype;
        rule(all[loop.initial[i]].dtype == type && all[loop.next[i]].dtype == type,
             "a variable keeps its type");
    }
}

int expected_rank(const Graph& graph, const Node& node) {
    using enum NodeKind;
    const auto greatest = [&](NodeSpan nodes) {
        int rank = 0;
        for (const NodeId id : nodes) rank = std::max(rank, graph[id].rank);
        return rank;
    };
    switch (node.kind) {
        case input:
        case table: return node.rank;
        case constant:
        case opaque:
        case dim:
        case variable:
        case require:
        case print:
        case assertion: return 0;
        case gradient: return graph[GradientParts(node).marks[GradientParts(node).index]].rank;
        case elementwise:
        case stretch:
        case position:
        case loop:
        case concat: return greatest(node.operands);
        case gather: return greatest(GatherParts(node).positions);
        case rearrange: return static_cast<int>(RearrangeParts(node).axes.size());
        case iota:
        case broadcast:
        case reshape: return static_cast<int>(sizes_of(node).size());
        case slice:
        case pad:
        case update:
        case scatter:
        case mark:
        case stop_gradient: return graph[source_of(node)].rank;
        case windows: return graph[source_of(node)].rank + 1;
        case fourier: return graph[FourierParts(node).source].rank;
        case group_reduce:
        case scan: return greatest(FoldParts(node).arrays);
        case sort: return graph[SortParts(node).keys].rank;
        case reduce:
            return greatest(FoldParts(node).arrays) - static_cast<int>(FoldParts(node).axes.size());
        case result: return graph[ResultParts(node).whole].rank;
    }
    unexpected(node);
}

/// The operands that the planner reads as numbers.
Nodes sizes_among_operands(const Node& node) {
    using enum NodeKind;
    Nodes sizes;
    const auto add = [&](const Range& range) {
        sizes.insert(sizes.end(), {range.start, range.step, range.count});
    };
    if (node.kind == iota || node.kind == broadcast || node.kind == reshape)
        sizes.assign(sizes_of(node).begin(), sizes_of(node).end());
    if (node.kind == slice) add(SliceParts(node).range);
    if (node.kind == update) std::ranges::for_each(UpdateParts(node).ranges, add);
    if (node.kind == pad) sizes = {PadParts(node).before, PadParts(node).after};
    if (node.kind == windows) sizes = {WindowsParts(node).length};
    if (node.kind == sort) sizes = {SortParts(node).count, SortParts(node).limit};
    if (node.kind == fourier) sizes = {FourierParts(node).length, FourierParts(node).count};
    return sizes;
}

}  // namespace

void verify(const Graph& graph) {
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph[id];
        const Rules rule{"node", id};
        verify_order(node, rule);
        rule(node.rank == expected_rank(graph, node), "a rank follows from the operands'");
        for (const NodeId size : sizes_among_operands(node))
            rule(graph[size].host && graph[size].dtype == DType::i64, "a size is a host i64");
        if (node.kind == NodeKind::elementwise) verify_operation(graph, node, rule);
        if (node.kind == NodeKind::loop) verify_loop(graph, node, rule);
        if (is_index_map(node.kind)) {
            rule(node.dtype == graph[node.operands[0]].dtype, "an index map keeps the type");
            rule(!is_complex(node.dtype), "complex numbers are moved as their parts");
        }
        if (node.host && node.kind != NodeKind::dim) {
            rule(node.rank == 0 &&
                     std::ranges::all_of(node.operands,
                                         [&](NodeId operand) { return graph[operand].host; }),
                 "the host computes scalars from its own scalars");
        }
    }
}

void verify(const Program& program) {
    verify(program.graph);
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
        const Rules rule{"block", id};
        for (const NodeId node : program.blocks[id].nodes)
            rule(program.block_of[node] == id, "it lists its own nodes");
        for (const auto& [slot, value] : program.blocks[id].assignments) {
            rule(program.slots[slot].dtype == program.graph[value].dtype &&
                     program.slots[slot].rank == program.graph[value].rank,
                 "a slot keeps its type and rank");
        }
    }
    const std::vector<RegionId> nest = program.nest_of(0);
    Rules{"region", 0}(nest.size() == program.regions.size(), "it holds all the others");
    for (const RegionId id : nest) {
        const Region& region = program.regions[id];
        const Rules rule{"region", id};
        for (const RegionId child : region.children())
            rule(program.regions[child].parent == id, "its children know it");
        if (const auto* leave = region.ends_with<Region::Leave>())
            rule(program.is_within(id, leave->body), "it leaves only what it lies in");
        if (const auto* branch = region.ends_with<Region::Branch>()) {
            const Slot& condition = program.slots[branch->condition];
            rule(condition.host && condition.dtype == DType::boolean, "a condition is a host bool");
        }
    }
}

void verify(const Kernel& kernel) {
    const std::vector<Value>& values = kernel.values;
    const auto type_of = [&](ValueId id) { return values.at(id).dtype; };
    const auto is_index = [&](ValueId id) { return values[id].dtype == kernel.index_type; };
    for (ValueId id = 0; id < values.size(); ++id) {
        const Value& value = values[id];
        const Rules rule{"value", id};
        verify_order(value, rule);
        if (value.kind == ValueKind::apply) verify_operation(values, value, rule);
        if (value.kind == ValueKind::loop) verify_loop(values, value, rule);
        if (value.kind == ValueKind::nest) {
            const NestParts nest(value);
            rule(is_index(nest.count) && is_index(nest.position),
                 "a nest counts in the index type");
            for (const auto part : {nest.inputs, nest.earlier, nest.later, nest.appended})
                rule(std::ranges::equal(part, nest.identity, {}, type_of, type_of),
                     "a state keeps its types");
        }
        if (value.kind == ValueKind::affine || value.kind == ValueKind::load)
            rule(std::ranges::all_of(value.operands, is_index), "offsets have the index type");
        if (value.kind == ValueKind::lane)
            rule(std::cmp_less(value.immediate, values[value.operands[0]].lanes),
                 "a lane is in its load");
        if (value.kind == ValueKind::folded)
            rule(fold_index(value) < kernel.folds.size(), "its fold exists");
    }
    for (std::size_t i = 0; i < kernel.folds.size(); ++i) {
        const Fold& fold = kernel.folds[i];
        for (const auto* part : {&fold.earlier, &fold.later, &fold.combined, &fold.appended})
            Rules{"fold", i}(std::ranges::equal(*part, fold.identity, {}, type_of, type_of),
                             "a state keeps its types");
    }
    const std::vector<Dependence> dependence = dependence_of(kernel);
    for (std::size_t i = 0; i < kernel.sinks.size(); ++i) {
        for (const ValueId operand : operands_of(kernel.sinks[i]))
            Rules{"sink", i}(dependence.at(operand).variables.empty(),
                             "no variable leaves its loop");
    }
}

}  // namespace gk::ir
