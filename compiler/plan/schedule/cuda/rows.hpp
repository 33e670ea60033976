// What reductions and scans along contiguous rows share.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {

/// The most that a block takes of its rows in one step.
struct Reach {
    int threads = 1;
    /// Each thread takes `runs` runs of `lanes` neighbours.
    int lanes = 1;
    int runs = 1;
    int least_team = 1;
    /// A team covers a sector with each load, if its row is that long.
    bool covers_sectors = false;
    bool has_odd_runs = false;
};

/// For threads that go straight to memory, and take that many points if they can load vectors.
Reach direct_reach(const Work& work, int most_lanes, int vector_points);
/// For staging those buffers with up to that many points a thread: from the largest down.
std::vector<Reach> staged_reaches(const Work& work, int most_lanes,
                                  const std::vector<Traversal>& traversals, int points);
/// The teams for rows that are within reach, and nothing for longer ones.
std::optional<Teams> in_one_step(const Work& work, const Reach& reach);

/// The points that keep enough of a thread's loads in flight.
int points_in_flight(const Work& work);
/// The longest runs that start on a boundary in every row.
int aligned_lanes(const Work& work);
/// Whether the blocks, taken in order, go through memory in order.
bool is_read_in_order(const Work& work, const Teams& teams);

/// The buffers that the kernel goes through row by row.
std::vector<Traversal> traversals_along(const Work& work);
// Two ways in which threads that went straight to such a buffer would leave sectors part empty.
bool writes_interleaved(const Work& work, const Traversal& traversal);
bool has_short_ragged_rows(const Work& work, const Traversal& traversal, int lanes);

}  // namespace gk::plan::cuda
