// Which axes of a call are cut alike, and what each node's sizes are for the whole arrays.
#pragma once

#include "compiler/passes/sizes.hpp"
#include "compiler/passes/stages.hpp"

namespace gk::passes::stages {

/// A wrong guess here costs no wrong result, since `reach_of` looks at every stage.
class Cuts {
public:
    Cuts(const ir::SegmentedProgram& program, std::span<const ChunkedArgument> arguments);

    /// The axis with the shortest chunks among those of a cut.
    struct Leader {
        std::size_t argument;
        int axis;
        std::int64_t chunk;
    };
    std::vector<Leader> leaders;        ///< by CutId
    std::vector<AxisCuts> of_argument;  ///< for each of the program's

    // The rest is for the nodes of a program that has one segment.

    [[nodiscard]] const std::vector<std::int64_t>& shape(ir::NodeId id) const {
        return whole_[id].shape;
    }
    [[nodiscard]] ir::Scalar number(ir::NodeId host) const { return whole_[host].number; }
    /// Whether the host scalar changes with the length of a cut.
    [[nodiscard]] bool varies(ir::NodeId host) const;
    /// For each axis, a cut whose length its size changes with.
    [[nodiscard]] AxisCuts of_node(ir::NodeId id) const;
    /// Whether a vector grows by one element with each of its cut, and with no other cut.
    [[nodiscard]] bool follows_its_cut(ir::NodeId id) const;

private:
    std::vector<NodeSizes> whole_;
    std::vector<std::vector<NodeSizes>> longer_;  ///< with each cut in turn made longer
};

}  // namespace gk::passes::stages
