// The work of one stage: a copy of the nodes that lead from a chunk's inputs to some targets.
#pragma once

#include <functional>

#include "compiler/ir/graph_builder.hpp"
#include "compiler/passes/stages/cuts.hpp"

namespace gk::passes::stages {

/// What a piece is copied from.
struct Source {
    const ir::Graph& graph;
    const ir::Sites& sites;
    const Cuts& cuts;
    /// For each node, whether it leads to positions along a cut axis, which count within the chunk.
    std::vector<bool> is_index;
    /// The input that takes the place of a node, if one does.
    std::function<std::optional<StageInput>(ir::NodeId)> input_for;
};

/// A size that is used as a size is the chunk's. As an element, it is that of the whole arrays.
class Piece {
public:
    Piece(const Source& source, ir::NodeSpan targets);

    /// The copy of a target.
    ir::NodeId operator[](ir::NodeId original);
    ir::NodeId add_argument(ir::Slot form);
    /// The program so far, with these results.
    [[nodiscard]] ir::Program giving(ir::NodeSpan results) const;

    ir::GraphBuilder g;
    std::vector<StageInput> inputs;

private:
    ir::NodeId whole_number(ir::NodeId host);
    ir::NodeId size(ir::NodeId host);
    [[nodiscard]] bool is_size(ir::NodeId user, std::size_t operand) const;
    ir::NodeId copy(ir::NodeId id);
    ir::NodeId take(ir::NodeId id, StageInput input);

    const Source& source_;
    std::vector<ir::NodeId> copies_;
};

}  // namespace gk::passes::stages
