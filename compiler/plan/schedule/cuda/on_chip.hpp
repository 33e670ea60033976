// Does a row fit on the chip? One that does stays in its team's registers from one pass to the
// next, and a longer one is read from memory again.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan::cuda {

/// The longest contiguous row that a cluster of large blocks keeps, given the threads of an
/// ordinary block and the points that each can keep.
std::int64_t longest_row_along(const DeviceLimits& limits, int threads, int points);
/// The longest column that an ordinary block keeps.
std::int64_t longest_row_across(const DeviceLimits& limits, int threads, int points);

/// For fusion, which asks before there is a kernel: the answer for light work. A row is along the
/// last axes of its array, or across them.
std::int64_t longest_row_on_chip(const DeviceLimits& limits, bool is_along);
/// The same for the contiguous row that one ordinary block keeps.
std::int64_t longest_row_of_block(const DeviceLimits& limits);

/// The longest contiguous row of which the L2 cache still has much at its next pass. It takes
/// clusters to have so few rows under way, and so is 0 without them.
std::int64_t longest_row_in_cache(const DeviceLimits& limits);

/// The longest row of a transposed array that a cluster keeps, of any type.
std::int64_t longest_turned_row(const DeviceLimits& limits);
/// Whether a strategy reads the kernel's transposed operands as they lie, and only once.
bool turns_rows(const ir::Kernel& kernel, const Target& target);

/// The most terms of a table that a second product can take as it is made, and the most features of
/// that product.
int longest_chained_depth(const DeviceLimits& limits);
int most_chained_features(const DeviceLimits& limits);

/// The most terms of a product that is too small for tiles to pay.
std::int64_t most_few_pairs(const DeviceLimits& limits);

/// Into how many batches the rows of a kernel with tallies go. Nothing if no strategy takes it.
std::optional<ir::Size> batches_of_tallies(const ir::Kernel& kernel, const Target& target);

/// Whether a strategy shares the operands of the kernel's nests, or of its unrolled reductions,
/// among its pairs of rows and points. If none does, their results are better stored.
bool shares_among_pairs(const ir::Kernel& kernel, const Target& target);
/// The most points of such a nest for which a row's operand stays in registers.
int longest_unrolled_nest(const DeviceLimits& limits);

}  // namespace gk::plan::cuda
