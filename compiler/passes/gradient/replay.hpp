// Brings back the states that a loop went through, the latest first.
//
// They are not all kept. A short stack of checkpoints is, and a state is computed again from the
// checkpoint before it. For n passes the stack has the root of n places, and 16 at most. Each pass
// is then made about twice more in a loop of 100, and five times in one of 10,000.
//
// All of this is ordinary loops and slots, so a state may change its shape from pass to pass, and
// the executor knows nothing of it.
#pragma once

#include <functional>
#include <span>

#include "compiler/ir/graph_builder.hpp"

namespace gk::passes {

/// Adds the work for one pass. `state` holds what the loop carried into that pass, and may be
/// assigned. `outer` is the body of the loop that the work stands in.
using PassVisit = std::function<void(std::span<const ir::SlotId> state, ir::RegionId outer)>;

/// Adds a loop at the builder's place, which visits each pass of the latest run of `loop` that went
/// round again, from the last to the first.
void replay_backwards(ir::GraphBuilder& g, const ir::Region::Loop& loop, const PassVisit& visit);

}  // namespace gk::passes
