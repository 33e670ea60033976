// What a reduction keeps of each chunk, and how those partial results combine. The first part of a
// partial result is the reduction's own value, perhaps in a wider type.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes::stages {

/// Where a chunk lies along an axis that is reduced.
struct Placement {
    ir::NodeId start;  ///< a host i64
    std::int64_t whole_length;
};

/// Of any combiner but a custom one. There is a placement for each of the axes.
ir::Nodes partial_result(ir::GraphBuilder& g, ir::NodeId x, ir::Combiner combiner,
                         const ir::Attributes& axes, std::span<const Placement> placements);

/// Of partial results whose parts are each stacked along their first axis.
ir::Nodes combined(ir::GraphBuilder& g, ir::Combiner combiner, ir::NodeSpan stacked);

}  // namespace gk::passes::stages
