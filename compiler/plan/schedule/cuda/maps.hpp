// What the strategies for kernels without folds share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/plan/schedule/cuda/grid.hpp"

namespace gk::plan::cuda {

/// Whether a thread's own accesses would each fill only a part of a sector, as those of a `stack`
/// along the last axis do.
bool is_interleaved(const Traversal& traversal);

/// A store whose neighbours along the last axis have others' elements between them.
struct InterleavedStore {
    int element_bytes = 0;
    std::int64_t step_bytes = 0;
};

std::vector<InterleavedStore> interleaved_stores(const Work& work);

/// How many neighbours along the last axis a thread can take as one run, up to `most_lanes`.
int widest_run(const Work& work, int most_lanes, int most_points);

/// Whether a point can be done twice. Tiles that overhang an array repeat others' points.
bool may_repeat_points(const Work& work);

/// Takes all the points as one flat run, with enough for each thread to keep its loads in flight.
RowTiling choose_flat(const Work& work, int most_lanes);
/// Gives the grid's threads the flat run's points of that group, and the ragged end to block 0.
void lay_flat(Grid& grid, const Work& work, const RowTiling& tiling, const ir::Affine& group);
/// Finishes such a grid.
std::optional<Launch> finish_flat(Grid&& grid, const Work& work, const RowTiling& tiling,
                                  std::string_view name, const Write& write);
/// A block for each group of a flat run.
std::optional<Launch> build_flat(const Work& work, const RowTiling& tiling);

/// A block for each rectangle of two axes.
std::optional<Launch> build_tiles(const Work& work, const RowTiling& tiling, std::string_view name,
                                  bool fetches_widely = false);

}  // namespace gk::plan::cuda
