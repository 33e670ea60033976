// What fusion decides: a segment's work as groups, each of which stores some nodes and computes all
// that they need but what earlier groups have stored.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "compiler/plan/fuse/lowering.hpp"
#include "compiler/plan/schedule/ragged.hpp"
#include "compiler/plan/schedule/sorts/sort.hpp"

namespace gk::plan {

struct FusionGroup {
    /// A kernel that a strategy takes as it is. Only these merge.
    struct Plain {
        bool overwrites = false;  ///< it changes a buffer that earlier work has written or read
        bool reduces_last_axes = false;
        bool multiplies_tiles = false;  ///< which must stay true of whatever it is merged into
    };

    ir::NodeId root = 0;  ///< the first node that it stores
    /// With a `Sort`, the kernel only says what the keys are. With `Offsets`, its one fold is to
    /// keep their groups of rows apart. The last two have no kernel.
    std::variant<Plain, Sort, Offsets, Fill, Fourier> kind;
    ir::Kernel kernel;
    std::set<ir::SiteId> sites;
    std::string reason;  ///< why it ends

    [[nodiscard]] std::set<ir::BufferId> reads() const;
    [[nodiscard]] std::set<ir::BufferId> writes() const;
};

/// In an order in which they can run.
using FusionGroups = std::vector<FusionGroup>;

/// A group for each placed node, for each that those need stored, and for each assertion.
FusionGroups make_groups(const Fusion& fusion);

/// Merges kernels over one domain, so that they share their loads and their launch. They are
/// independent, or one needs of the other only what that finds for the same row.
FusionGroups merge_siblings(FusionGroups groups, const Target& target);

/// For people and tests. It gives the sizes that the tracer was shown.
std::string listing(const FusionGroups& groups, const Target& target);

std::set<ir::BufferId> buffers_read(const ir::Kernel& kernel);
std::set<ir::BufferId> buffers_written(const ir::Kernel& kernel);

}  // namespace gk::plan
