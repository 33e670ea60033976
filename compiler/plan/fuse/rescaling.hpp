// The rescaling rule. Where m is the maximum of x along the axes of a sum, a sum of
// w * exp(c * (x - m)) need not wait for m: both come from one pass over the row.
//
// A softmax, a log-sum-exp and a mean under softmax weights are all of this form, at any
// temperature. The rule is used where a second pass would read the row from memory again, or
// compute it again.
#pragma once

#include <map>
#include <vector>

#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/products.hpp"

namespace gk::plan {

struct Factor {
    ir::NodeId node = 0;
    bool divides = false;

    bool operator==(const Factor&) const = default;
};

using Product = std::vector<Factor>;

/// One of the terms that a sum adds up at each point.
struct RescaledTerm {
    /// It has `x == m`, as 1 or 0, in place of the exponential. That is how a log-sum-exp keeps the
    /// small terms from being rounded away beside the 1.
    bool counts_top = false;
    bool is_negated = false;
    std::size_t weight = 0;  ///< which of the group's
    Product per_row;         ///< the factors that are the same all along a row
};

/// Makes a sum of weighted exponentials into a product, as attention's values do.
struct Chain {
    ir::NodeId factor = 0;  ///< it has axes that x lacks
    /// For each axis of the sum's terms, which of x's it is, or -1.
    std::vector<std::int64_t> axes;
    ir::MathMode math = ir::MathMode::standard;
};

/// A maximum, and the sums that share its pass.
struct RescaledGroup {
    ir::NodeId x = 0;
    std::optional<ir::Size> rate;  ///< c, a host scalar of x's type, once a term has an exponential
    std::vector<Product> weights;  ///< none of which needs the maximum
    bool keeps_top_apart = false;  ///< some term counts the top
    std::map<ir::NodeId, std::vector<RescaledTerm>> sums;
    /// With it there is just one sum, and the maximum is found again for that alone.
    std::optional<Chain> chain;
};

class Rescaling {
public:
    /// Finds the groups. Where rows are too long for the chip and the cache, it also cuts their
    /// results.
    Rescaling(const ir::Graph& graph, const Shapes& shapes, const DeviceLimits& limits,
              const Products& products, Cuts& cuts);

    /// The group that has this reduction as its maximum or as a sum, if there is one.
    [[nodiscard]] const RescaledGroup* group_of(ir::NodeId reduction) const;

private:
    std::map<ir::NodeId, RescaledGroup> groups_;  ///< by their maxima, or by their chained sums
    std::map<ir::NodeId, ir::NodeId> maxima_;     ///< of the sums
};

}  // namespace gk::plan
