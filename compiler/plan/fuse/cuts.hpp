// Which nodes to store rather than compute again, as far as the graph alone shows. Lowering adds
// the reductions and scans that do not fit their users' kernels.
#pragma once

#include <map>
#include <string_view>

#include "compiler/plan/fuse/shapes.hpp"
#include "support/stop_signal.hpp"

namespace gk::plan {

/// Whether the node is a `concat` of so many parts that each gets a kernel of its own.
bool is_joined_part_by_part(const ir::Node& node, const Shapes& shapes);

class Cuts {
public:
    Cuts(const ir::Segment& segment, const ir::Sites& sites, const Shapes& shapes,
         const StopSignal& stop);

    /// Why the node's users load it, or nothing if they compute it.
    [[nodiscard]] std::string_view reason(ir::NodeId id) const { return reasons_[id]; }
    [[nodiscard]] bool is_cut(ir::NodeId id) const { return !reasons_[id].empty(); }
    [[nodiscard]] bool can_cut(ir::NodeId id) const;
    void cut(ir::NodeId id, std::string_view reason) {
        if (!is_cut(id)) reasons_[id] = reason;
    }

    /// The type in which a node is stored, which may be narrower than its own.
    [[nodiscard]] ir::DType stored_type(ir::NodeId id) const {
        return narrowed_.contains(id) ? narrowed_.at(id) : graph_[id].dtype;
    }
    void narrow(ir::NodeId id, ir::DType type) { narrowed_[id] = type; }

    /// Whether the node is much larger than all that it is made from, as a table of all pairs is.
    [[nodiscard]] bool is_expanding(ir::NodeId id) const;

private:
    struct Cone {
        int cost = 0;
        int operations = 0;
        int leaves = 0;
        bool folds = false;
    };

    [[nodiscard]] bool is_leaf(ir::NodeId id) const;
    /// What computing the node takes, counted up to `limit` operations.
    [[nodiscard]] Cone cone(ir::NodeId id, int limit) const;
    [[nodiscard]] bool picks_long_rows(ir::NodeId id) const;
    void cut_repeated(ir::NodeId user);
    void cut_shifted(const ir::Segment& segment);
    [[nodiscard]] bool ends_round(ir::NodeId id) const;
    void cut_recomputed(const ir::Segment& segment);
    /// Returns false, half done, if kernels of that size would repeat too much of each other's
    /// work.
    bool cut_large(const ir::Sites& sites, int most_operations);

    const ir::Graph& graph_;
    const Shapes& shapes_;
    const StopSignal& stop_;
    std::vector<std::vector<ir::NodeId>> variables_;
    std::vector<std::string_view> reasons_;
    std::map<ir::NodeId, ir::DType> narrowed_;
};

}  // namespace gk::plan
