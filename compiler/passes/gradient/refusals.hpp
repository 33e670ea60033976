// The gradients that have no one meaning, or that would reach back into a loop that is still
// running. Each `refuse` throws a script error at the `grad`.
#pragma once

#include <vector>

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// The pass recurses as deep as the regions nest.
void refuse_deep_nesting(const ir::Program& program, ir::SiteId site);

/// A use of a name from before a branch that rebinds it would count on one path and not on another.
void refuse_uses_before_a_join(const ir::Program& program, const ir::GradientParts& gradient,
                               ir::SiteId site);

/// A gradient within a loop, by a mark from before the loop, of a value that the loop carries.
struct CarriedUse {
    ir::NodeId mark;
    ir::NodeId carried;  ///< the `input` at the loop's head
    ir::SiteId site;
};

/// For a gradient at the builder's place.
void note_carried_uses(const ir::GraphBuilder& g, const ir::GradientParts& gradient,
                       std::vector<CarriedUse>& uses);
/// Once the loops are whole, it shows whether what they carry varies with the mark.
void refuse_earlier_passes(const ir::Program& program, const std::vector<CarriedUse>& uses);
[[noreturn]] void refuse_earlier_passes(const ir::Program& program, ir::SiteId site);

}  // namespace gk::passes
