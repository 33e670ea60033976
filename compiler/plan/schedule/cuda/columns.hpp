// What reductions and scans down the columns of an array share. Each row of the kernel is then a
// column of the array.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/plan/schedule/cuda/teams.hpp"

namespace gk::plan::cuda {

/// Whether neighbours in memory belong to neighbouring rows of the kernel.
bool runs_across(const Work& work);
/// The buffers that the kernel goes through in that order.
std::vector<Traversal> traversals_across(const Work& work);

/// How many neighbouring columns a thread takes.
int column_lanes(const Work& work, int most_lanes);
/// Whether a thread for each run of columns fills the device.
bool has_plenty_of_columns(const Work& work, int lanes);

struct ColumnBlock {
    int threads = 1;  ///< roughly
    int width = 1;    ///< the fewest threads across it
    /// At each step a thread takes up to `runs` points of each of `lanes` columns.
    int lanes = 1;
    int runs = 1;
};

/// The teams loop if one step does not cover a column. They are not split yet.
Teams lay_columns(const Work& work, const ColumnBlock& block);
/// How many blocks to split such teams into. A part of a wave would leave memory idle.
std::int64_t blocks_in_whole_waves(const Work& work, const Teams& teams, int width);

}  // namespace gk::plan::cuda
