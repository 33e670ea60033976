// A nest is a fold that owns its axis, and so can stand anywhere in a kernel's body: within another
// fold's input, or within another nest.
#pragma once

#include <span>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {

/// A reduction whose operands are to lie in tiles of shared memory is a nest of runs, around a nest
/// of this many points. Only the first run may be short, so a tile can always be filled whole.
inline constexpr int points_a_tile = 16;

/// The operands of a `nest` value. Its points are appended in order to the identity.
struct NestParts {
    explicit NestParts(const Value& nest);

    ValueId count;     ///< of its points, in the index type
    ValueId position;  ///< the variable that runs from 0 to just short of the count
    /// As a Fold's. The inputs depend on the position, and `appended` on `earlier` and `later`.
    std::span<const ValueId> inputs, identity, earlier, later, appended;
};

/// Returns the state after all the points. Nests with the same position and count run as one loop
/// wherever they are needed together, and then share what they have in common.
Values add_nest(KernelBuilder& builder, ValueId count, ValueId position, const Fold& fold);

}  // namespace gk::ir
