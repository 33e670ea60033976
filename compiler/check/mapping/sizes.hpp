// The sizes of a body's arrays, and its other host scalars, as nodes of the graph.
#pragma once

#include <unordered_map>

#include "compiler/check/fixed_sizes.hpp"
#include "compiler/check/mapping/body.hpp"

namespace gk::check {

/// What follows from constants comes out as a constant. Sizes that must agree are required to.
class BodySizes {
public:
    /// The sizes of the arrays that a loop changes become constants, where the program can be
    /// pinned to them.
    BodySizes(Context& cx, const Body& body);

    NodeId host(NodeId id);
    const Nodes& of(NodeId id);
    /// What the nodes broadcast to.
    Nodes common(ir::NodeSpan nodes);

private:
    [[nodiscard]] NodeId fixed(NodeId size) const;
    Nodes infer(NodeId id);
    Nodes hosts(ir::NodeSpan nodes);
    Nodes of_concat(const ir::ConcatParts& parts);
    void require_broadcast(const Nodes& from, const Nodes& to);

    Context& cx_;
    ir::GraphBuilder& g_;
    const Body& body_;
    FixedSizes fixed_;
    std::unordered_map<NodeId, NodeId> hosts_;
    std::unordered_map<NodeId, Nodes> shapes_;
};

}  // namespace gk::check
