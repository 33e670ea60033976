// Sizes are not known yet, so both ways are kept. The maker hands on either the table or none of
// its rows, and a user joins that to the rest of the rows, which it makes itself.
#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/ir/picks.hpp"
#include "compiler/passes/segment/steps.hpp"

namespace gk::passes {
namespace {

using namespace ir;

/// A GPU does about 40 instructions in the time that it takes to read an `f32`. These two allow a
/// distance in 8 dimensions, and an exponential of it.
constexpr int most_cost = 40;
constexpr int most_terms = 8;
/// Smaller tables stay in the cache, where reading is cheap.
constexpr std::int64_t least_elements = 1 << 24;

/// The work that makes a table, down to the arrays that have only some of its axes.
struct Recipe {
    std::set<NodeId> leaves;
    std::set<NodeId> steps;
    Nodes terms;  ///< the arrays that it reduces
    /// Some segment picks its elements, which another may meet again, so each must round it alike.
    bool must_tie = false;
};

class TableFinder {
public:
    explicit TableFinder(const Graph& graph) : graph_(graph) {
        for (const Node& node : graph) add(node);
    }

    /// Nothing unless the node is a cheap table.
    [[nodiscard]] std::optional<Recipe> recipe_of(NodeId table) const {
        // From here on a complex array can only be joined from its parts, and taken apart.
        if (!is_table_[table] || is_complex(graph_[table].dtype)) return std::nullopt;
        Recipe recipe;
        int cost = 0;
        for (Nodes pending{table}; !pending.empty();) {
            const NodeId id = pending.back();
            const Node& node = graph_[id];
            pending.pop_back();
            const bool is_step = is_table_[id] || node.kind == NodeKind::rearrange ||
                                 node.kind == NodeKind::constant;
            if (!(is_step ? recipe.steps : recipe.leaves).insert(id).second || !is_step) continue;
            if (node.kind == NodeKind::elementwise) cost += info(node.op).cost;
            if (node.kind == NodeKind::reduce) recipe.terms.push_back(node.operands[0]);
            pending.insert(pending.end(), node.operands.begin(), node.operands.end());
        }
        return cost <= most_cost ? std::optional(recipe) : std::nullopt;
    }

private:
    /// The axes that are not sure to have size 1, with bit 0 for the last.
    using Axes = unsigned;

    void add(const Node& node) {
        Axes own = (1U << node.rank) - 1;
        bool is_table = false;
        if (node.kind == NodeKind::rearrange) {
            own = 0;
            for (const std::int64_t axis : RearrangeParts(node).axes)
                own = own * 2 + (axis >= 0 ? 1 : 0);
            is_table = is_table_[source_of(node)];
        } else if (node.kind == NodeKind::elementwise) {
            own = 0;
            for (const NodeId operand : node.operands) own |= axes_[operand];
            is_table = node.rank > 1 && std::ranges::all_of(node.operands, [&](NodeId operand) {
                           return is_table_[operand] || axes_[operand] != own;
                       });
        } else if (node.kind == NodeKind::reduce) {
            is_table = node.rank > 1 && node.operands.size() == 1 && is_table_[node.operands[0]];
        }
        axes_.push_back(own);
        is_table_.push_back(is_table);
    }

    const Graph& graph_;
    std::vector<Axes> axes_;
    std::vector<bool> is_table_;
};

/// Copies a segment into a builder. `change` may put another node in the place of each copy.
void rebuild(Segment& segment, GraphBuilder& g, Nodes& copies,
             const std::function<NodeId(NodeId)>& change) {
    for (Node node : segment.graph) {
        g.site = node.site;
        for (NodeId& operand : node.operands) operand = copies[operand];
        copies.push_back(change(g.add(std::move(node))));
    }
    for (Assignment& output : segment.outputs) output.value = copies[output.value];
    segment.repetition.reset();
}

NodeId first_rows(GraphBuilder& g, NodeId table, NodeId has_none) {
    return g.slice(table, 0, g.integer(0), g.integer(1),
                   g.select(has_none, g.integer(0), g.dim(table, 0)));
}

class Remaker {
public:
    Remaker(SegmentedProgram& program, Segment& maker, std::size_t output, Recipe recipe)
        : program_(program),
          graph_(maker.graph),
          table_(maker.outputs[output]),
          recipe_(std::move(recipe)) {
        GraphBuilder g;
        Nodes copies;
        rebuild(maker, g, copies, std::identity());
        const auto hand_on = [&](NodeId id) {
            program.slots.push_back({g.dtype(id), g.rank(id), g[id].host});
            return maker.outputs
                .emplace_back(Assignment{static_cast<SlotId>(program.slots.size() - 1), id})
                .slot;
        };
        const NodeId table = copies[table_.value];
        const NodeId elements = g.product(g.shape(table));
        NodeId pays = g.apply(Op::greater_equal, {elements, g.integer(least_elements)});
        const auto require_at_most = [&](NodeId array, NodeId most) {
            pays = g.both(pays, g.apply(Op::less_equal, {g.product(g.shape(copies[array])), most}));
        };
        for (const NodeId terms : recipe_.terms)
            require_at_most(terms, g.apply(Op::multiply, {elements, g.integer(most_terms)}));
        for (const NodeId leaf : recipe_.leaves) {
            require_at_most(leaf, g.apply(Op::floor_divide, {elements, g.integer(most_terms)}));
            leaf_slots_[leaf] = hand_on(copies[leaf]);
        }
        pays = g.preference(pays);
        choice_ = hand_on(pays);
        maker.outputs[output].value = first_rows(g, table, pays);
        maker.graph = std::move(g.program.graph);
    }

    void change(Segment& user) const {
        const auto input = std::ranges::find(user.inputs, table_.slot, &Segment::Input::slot);
        if (input == user.inputs.end()) return;
        const auto index = static_cast<std::uint32_t>(input - user.inputs.begin());
        GraphBuilder g;
        Nodes copies;
        rebuild(user, g, copies, [&](NodeId id) {
            const bool is_table = g[id].kind == NodeKind::input && input_index(g[id]) == index;
            return is_table ? g.concat({id, remade(g, user)}, 0) : id;
        });
        user.graph = std::move(g.program.graph);
    }

private:
    /// All of the table's rows, or none.
    NodeId remade(GraphBuilder& g, Segment& user) const {
        const auto read = [&](SlotId slot) {
            const auto [type, rank, is_on_host] = program_.slots[slot];
            user.inputs.push_back({slot});
            return g.add({.kind = NodeKind::input,
                          .dtype = type,
                          .rank = rank,
                          .attributes = {std::ssize(user.inputs) - 1},
                          .host = is_on_host});
        };
        std::map<NodeId, NodeId> copies;
        for (const auto& [leaf, slot] : leaf_slots_) copies[leaf] = read(slot);
        for (const NodeId step : recipe_.steps) {
            Node node = graph_[step];
            g.site = node.site;
            for (NodeId& operand : node.operands) operand = copies.at(operand);
            const bool rounds = node.kind == NodeKind::reduce || is_operation(node, Op::multiply) ||
                                is_operation(node, Op::divide);
            if (recipe_.must_tie && rounds && is_float(node.dtype)) node.math = MathMode::exact;
            copies[step] = g.add(std::move(node));
        }
        return first_rows(g, copies.at(table_.value), g.negation(read(choice_)));
    }

    SegmentedProgram& program_;
    Graph graph_;  ///< the maker's, as it was
    Assignment table_;
    Recipe recipe_;
    std::map<NodeId, SlotId> leaf_slots_;
    SlotId choice_ = 0;
};

}  // namespace

void remake_pair_tables(SegmentedProgram& program, std::size_t first_carrier) {
    const auto is_read = [&](SlotId slot) {
        return std::ranges::any_of(program.segments, [&](const Segment& user) {
            return std::ranges::count(user.inputs, slot, &Segment::Input::slot) > 0;
        });
    };
    const auto is_picked_later = [&](SlotId slot) {
        return std::ranges::any_of(program.segments, [&](const Segment& user) {
            for (NodeId id = 0; id < user.graph.size(); ++id) {
                const Node& node = user.graph[id];
                if (node.kind == NodeKind::input && user.inputs[input_index(node)].slot == slot)
                    return is_picked(user.graph, id);
            }
            return false;
        });
    };
    for (Segment& maker : program.segments) {
        std::optional<TableFinder> finder;
        for (std::size_t output = maker.outputs.size(); output-- > 0;) {
            const auto [slot, node] = maker.outputs[output];
            if (slot < first_carrier || maker.graph[node].rank < 2) continue;
            if (!finder) finder.emplace(maker.graph);
            std::optional<Recipe> recipe = finder->recipe_of(node);
            if (!recipe || !is_read(slot)) continue;
            recipe->must_tie = is_picked(maker.graph, node) || is_picked_later(slot);
            const Remaker remaker(program, maker, output, std::move(*recipe));
            for (Segment& user : program.segments) remaker.change(user);
            finder.reset();
        }
    }
}

}  // namespace gk::passes
