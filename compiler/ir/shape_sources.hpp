// Tells, before any size is known, which nodes are sure to have one shape.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace gk::ir {

/// The graph may grow between questions.
class ShapeSources {
public:
    explicit ShapeSources(const Graph& graph) : graph_(graph) {}

    bool have_one_shape(NodeId a, NodeId b);

private:
    /// The arrays whose shapes broadcast to the node's.
    [[nodiscard]] Nodes of(NodeId id) const;

    const Graph& graph_;
    std::vector<Nodes> sources_;
};

}  // namespace gk::ir
