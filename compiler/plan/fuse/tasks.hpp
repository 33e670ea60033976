// A segment's work as kernels and fills, in an order in which they can run.
#pragma once

#include <set>
#include <string>

#include "compiler/plan/fuse/lowering.hpp"
#include "compiler/plan/schedule/ragged.hpp"
#include "compiler/plan/schedule/sorts/sort.hpp"

namespace gk::plan {

struct Task {
    ir::NodeId root = 0;
    std::optional<Fill> fill;  ///< in place of a kernel
    ir::Kernel kernel;
    std::set<ir::SiteId> sites;
    std::string reason;
    bool overwrites = false;  ///< it changes a buffer that earlier work has written or read
    bool reduces_last_axes = false;
    bool multiplies_tiles = false;  ///< which must stay true of whatever it is merged into
    /// The kernel then only says what the keys are. See `add_sort`.
    std::optional<Sort> sort;
    std::optional<Offsets> offsets;  ///< of the groups that the kernel's one fold is to keep apart
    std::optional<Fourier> fourier;  ///< in place of a kernel

    [[nodiscard]] bool has_kernel() const { return !fill && !fourier; }
};

/// Computes the placed nodes, all that they need, and the segment's assertions.
std::vector<Task> make_tasks(const Fusion& fusion);

/// Merges kernels over one domain, so that they share their loads and their launch. They are
/// independent, or one needs of the other only what that finds for the same row.
std::vector<Task> merge_siblings(std::vector<Task> tasks, const Target& target);

std::set<ir::BufferId> buffers_read(const ir::Kernel& kernel);
std::set<ir::BufferId> buffers_written(const ir::Kernel& kernel);

}  // namespace gk::plan
