// A traversal is a buffer that a kernel goes through from end to end. It can be staged in shared
// memory, or fetched ahead.
#pragma once

#include <vector>

#include "compiler/plan/schedule/scheduler.hpp"

namespace gk::plan::cuda {

struct Traversal {
    ir::BufferId buffer = 0;
    bool is_written = false;
    int bytes = 0;  ///< of an element
    /// The point at row-major position p has the elements from `start + p * bundle`, and no others.
    int bundle = 1;
    ir::Size start;
    std::vector<ir::ValueId> offsets;  ///< the kernel's values that say so

    [[nodiscard]] int point_bytes() const { return bytes * bundle; }
};

/// The buffers whose elements all belong to the points of `order` in turn.
std::vector<Traversal> find_traversals(const ir::Kernel& kernel, std::span<const ir::Axis> order,
                                       const Target& target);

/// Whether that many points of each leave a block's shared memory room for its teams.
bool fit_in_shared_memory(std::span<const Traversal> traversals, std::int64_t points,
                          const DeviceLimits& limits);

/// The buffers that are read whole, a slice for each step along `slowest`.
std::vector<ir::BufferId> read_in_order(const ir::Kernel& kernel, const ir::Axis& slowest,
                                        const Target& target);

/// The buffers that are read in any order, with few gaps among the elements that are.
std::vector<ir::BufferId> read_densely(const ir::Kernel& kernel, const Target& target);

}  // namespace gk::plan::cuda
