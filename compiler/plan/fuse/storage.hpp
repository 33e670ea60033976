// Where stored nodes lie: the plan's buffers, and which updates overwrite their base.
#pragma once

#include <map>
#include <set>

#include "compiler/plan/fuse/cuts.hpp"
#include "compiler/plan/plan.hpp"

namespace gk::plan {

struct Placement {
    ir::BufferId buffer = 0;
    ir::Shape strides;  ///< in the buffer's elements, of which a complex number takes two
    ir::Size span;      ///< no offset is larger in magnitude
};

class Storage {
public:
    Storage(const ir::Segment& segment, const Shapes& shapes, Cuts& cuts, ir::Tracer& tracer,
            Plan& plan);

    /// The first call for a node that must be computed adds it to those that `take_pending` gives.
    const Placement& place(ir::NodeId id);
    /// The same for an output. Most of an expiring input's first rows are passed on where they lie.
    ir::BufferId place_output(ir::NodeId id);
    /// A dense buffer for the node's elements, which only the caller knows of.
    Placement place_copy(ir::NodeId id) { return add_dense(id, {}); }
    /// Whether it is stored in any case, as dense and as aligned as such a buffer.
    bool is_stored_densely(ir::NodeId id);
    /// The last of the placed nodes that has not been given yet.
    std::optional<ir::NodeId> take_pending();
    /// Whether the placed `update` or `scatter` writes into its base's buffer.
    [[nodiscard]] bool is_in_place(ir::NodeId id) const { return in_place_.contains(id); }

    /// The number by which kernels report that the `position` or `assertion` has failed.
    std::uint32_t fault_site(ir::NodeId id);

private:
    Placement place_input(ir::NodeId id);
    Placement add_dense(ir::NodeId id, Buffer buffer);
    [[nodiscard]] bool can_overwrite_base(ir::NodeId update) const;
    [[nodiscard]] bool is_last_reader(ir::NodeId update) const;

    const ir::Graph& graph_;
    const Shapes& shapes_;
    Cuts& cuts_;
    ir::Tracer& tracer_;
    Plan& plan_;
    std::vector<std::vector<ir::NodeId>> readers_;  ///< the users that read elements
    std::set<ir::NodeId> outputs_;
    std::map<ir::NodeId, Placement> placements_;
    std::set<ir::NodeId> pending_;
    std::set<ir::NodeId> in_place_;
    std::map<ir::NodeId, std::uint32_t> fault_sites_;
};

}  // namespace gk::plan
