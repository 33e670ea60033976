// The two ways for a block to walk its share of the steps.
#pragma once

#include "compiler/plan/schedule/cuda/ragged/layout.hpp"

namespace gk::plan::cuda::ragged {

/// Tile by tile: the block brings the elements into shared memory in the order in which they lie,
/// each thread walks a few steps of one column, and a scan hands on what a thread leaves open.
/// `open` is the wide fold, which restarts at each group's end.
void walk_tiles(WalkWriter& w, const Layout& layout, const Elements& elements,
                const ir::Fold& open);

/// Where rows are wide, all of a block's threads take each step together, and need no shared
/// memory.
void walk_abreast(WalkWriter& w, const Layout& layout, const Elements& elements);

}  // namespace gk::plan::cuda::ragged
