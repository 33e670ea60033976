// A pad, a roll or a write to a slice tests each coordinate against the array's edges. Work that
// keeps away from them needs none of those tests.
#pragma once

#include <cstdint>
#include <map>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan {

/// How many places at each end of an axis are left out, by the axis's place among the parallel
/// ones.
using Margins = std::map<std::size_t, int>;

/// The kernel without the tests whose answer is the same everywhere within the margins. It is right
/// only there.
ir::Kernel without_edges(const ir::Kernel& kernel, const Margins& margins, ir::Tracer& tracer);

/// The axes that some confined coordinate varies with.
ir::AxisSet axes_with_edges(const ir::Kernel& kernel);

}  // namespace gk::plan
