// The nodes that a fn makes for one element of a call, taken out of the graph.
//
// Their ranks are those that the fn sees. Two forms occur in a body alone, and never in a program:
// a *stand-in* for an argument, and a *packed* array, which a loop carries as if it were a scalar.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/graph_builder.hpp"

namespace gk::check {

/// What one element of a call sees of `source`: its last axes, which have these sizes. It is a
/// `gather` at the unknown position `element`, a `variable` that nothing binds.
ir::NodeId stand_in(ir::GraphBuilder& g, ir::NodeId source, ir::NodeId element,
                    const ir::Nodes& sizes);
/// If the node is a stand-in for a single element, the argument that it is one of.
std::optional<ir::NodeId> mapped_argument(const ir::GraphBuilder& g, ir::NodeId id);

/// An array as one operand of a `loop`: a `reshape` to no axes.
ir::NodeId packed(ir::GraphBuilder& g, ir::NodeId array);
/// The array in a loop's variable or result.
ir::NodeId unpacked(ir::GraphBuilder& g, ir::NodeId scalar, const ir::Nodes& sizes);

class Body {
public:
    /// One of the values that a loop carries.
    struct Carried {
        ir::NodeId initial, next;
    };

    /// Takes all that has been added since `start`. The first of those nodes is the stand-ins'
    /// `element`.
    Body(ir::GraphBuilder& g, const ir::GraphBuilder::Checkpoint& start, const ir::Nodes& results);

    [[nodiscard]] ir::NodeId begin() const { return first_; }
    [[nodiscard]] ir::NodeId end() const { return first_ + nodes_.size(); }
    /// Earlier nodes are still the graph's.
    [[nodiscard]] bool has(ir::NodeId id) const { return id >= first_; }
    const ir::Node& operator[](ir::NodeId id) const { return nodes_[id - first_]; }

    [[nodiscard]] bool is_stand_in(ir::NodeId id) const;
    /// The array that the node packs, if it does.
    [[nodiscard]] std::optional<ir::NodeId> packed_in(ir::NodeId id) const;
    /// Whether a result or an effect needs its elements.
    [[nodiscard]] bool is_needed(ir::NodeId id) const { return needed_[id - first_]; }
    /// Whether a fold, a transform or an assertion differs between the passes of a loop of this
    /// body.
    [[nodiscard]] bool is_in_loop(ir::NodeId id) const { return in_loop_[id - first_]; }
    /// Null for a variable that no loop binds.
    [[nodiscard]] const Carried* carried_by(ir::NodeId variable) const;

private:
    void find_needed(ir::Nodes pending);

    ir::NodeId first_;
    ir::Graph nodes_;
    std::map<ir::NodeId, Carried> carried_;
    std::vector<bool> needed_, in_loop_;
};

}  // namespace gk::check
