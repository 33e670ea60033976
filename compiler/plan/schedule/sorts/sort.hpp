// The launches of a sort or a selection whose rows are too long for one thread's registers.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string_view>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan {

/// What ir::SortParts describes. Its buffers are dense, with `count` elements for each row.
struct Sort {
    ir::Size count, limit;
    bool is_descending = false;
    bool has_crossing_keys = false;  ///< they come from a large array that lies across the rows
    ir::SiteId site = ir::no_site;
    std::optional<ir::BufferId> ranks;
    std::optional<ir::BufferId> keys, positions;  ///< the results that are wanted

    [[nodiscard]] std::set<ir::BufferId> results() const;
};

/// The names that its launches have in plans, in the order of program::SortStep::Kind.
inline constexpr auto sort_layouts = std::to_array<std::string_view>(
    {"sorted rows", "counts of digits", "a radix pass", "the best so far",
     "the best within a bound", "counts of candidates", "fewer candidates"});

/// Adds the steps to the plan. `keys` is an elementwise kernel whose last axis runs along a row.
/// Its one sink stores each key at its row-major offset, in a buffer that is yet to be chosen.
void add_sort(const Sort& sort, const ir::Kernel& keys, const Target& target);

}  // namespace gk::plan
