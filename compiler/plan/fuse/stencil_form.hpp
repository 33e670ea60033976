// Finds whether a loop's pass is a stencil step: each new element needs only old ones near it.
#pragma once

#include <optional>

#include "compiler/plan/fuse/lowering.hpp"
#include "compiler/plan/schedule/stencil.hpp"

namespace gk::plan {

/// A quick test, by the kinds of its nodes alone.
bool may_be_stencil(const ir::Segment& segment);

/// There is a field for each output but the count, in order, and its sink has a buffer of its own.
std::optional<Stencil> as_stencil(const Fusion& fusion, const ir::Segment& segment);

}  // namespace gk::plan
