// Which ways through a region are left, once it is known that control did not take certain ways
// out.
//
// A gradient looks back on work that has run. It knows, say, that the last pass of a loop did not
// go round again and that the earlier ones did, and need not make code for the other ways.
#pragma once

#include <set>

#include "compiler/ir/program.hpp"

namespace gk::passes {

class Ways {
public:
    /// All are open.
    Ways() = default;
    /// Control came into `region`, and neither finished the program nor left one of `not_left`.
    Ways(const ir::Program& program, ir::RegionId region, std::set<ir::RegionId> not_left);

    [[nodiscard]] bool may_enter(ir::RegionId region) const {
        return !not_entered_.contains(region);
    }
    [[nodiscard]] bool may_leave(ir::RegionId body) const { return !not_left_.contains(body); }
    [[nodiscard]] const std::set<ir::RegionId>& not_left() const { return not_left_; }

private:
    /// Returns whether an open way leads out of the region.
    bool follow(const ir::Program& program, ir::RegionId id);

    std::set<ir::RegionId> not_left_;
    std::set<ir::RegionId> not_entered_;
};

/// The regions that this one lies within.
std::set<ir::RegionId> regions_around(const ir::Program& program, ir::RegionId region);

}  // namespace gk::passes
