// What the graph alone shows of matrix products. The strategies decide, but a kernel must first be
// lowered in a form that they can take.
#pragma once

#include <optional>
#include <vector>

#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/cuts.hpp"

namespace gk::plan {

class Products {
public:
    /// Finds them. For a GPU, it cuts the factors that are better stored than made for each tile.
    Products(const ir::Segment& segment, const Shapes& shapes, const DeviceLimits& limits,
             Cuts& cuts);

    /// Whether the node is a large sum of terms with two factors, each of which serves many
    /// results. A generic plan has none.
    [[nodiscard]] bool contains(ir::NodeId id) const { return !factors_[id].empty(); }
    /// Of such a product: the half that its factors may be rounded to.
    [[nodiscard]] std::optional<ir::DType> half_of(ir::NodeId id) const;
    /// Whether computing the node takes such a product, which is not stored.
    [[nodiscard]] bool underlies(ir::NodeId id) const;

private:
    struct Factor {
        ir::NodeId node = 0;  ///< beneath its views
        ir::Size uses;        ///< of each element
    };

    [[nodiscard]] std::vector<Factor> find_factors(ir::NodeId sum) const;
    /// The nearest reductions and scans that computing the node takes, itself among them.
    [[nodiscard]] ir::Nodes folds_under(ir::NodeId id) const;
    /// Too few for a GPU's tiles to pay.
    [[nodiscard]] bool has_few_terms(ir::NodeId sum) const;
    [[nodiscard]] bool is_better_stored(const Factor& factor, ir::NodeId sum) const;
    void cut_shared_factors();
    void narrow_cuts(const ir::Segment& segment);

    const ir::Graph& graph_;
    const Shapes& shapes_;
    const DeviceLimits& limits_;
    Cuts& cuts_;
    std::vector<std::vector<Factor>> factors_;  ///< by NodeId
};

}  // namespace gk::plan
