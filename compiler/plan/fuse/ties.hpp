// An array that meets some of its own elements again must tie with them exactly, as in
// `y == max(y)`, the gradient of that maximum, `y >= top_k(y, 5)[0][-1]` or `y > y[label]`.
//
// Two launches that each work it out might fuse its products into sums in different ways, or add
// its terms in different orders. So its products are not fused, and one thread adds up each short
// sum. Any other fold is worked out in one place, or else the segment is planned again with a
// remedy.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "compiler/plan/fuse/meetings.hpp"

namespace gk::plan {

enum class Remedy : std::uint8_t {
    stored,
    in_order,  ///< for a table that is too large to store
};

/// By the node that stands for a fold's result.
using Remedies = std::map<ir::NodeId, Remedy>;

/// One place where a kernel works out the result of a fold that is to be made once.
struct Making {
    enum class Way : std::uint8_t {
        own,
        /// As a table of halves on a GPU. The tensor cores add those terms alike in any tile, so
        /// all such places count as one.
        tiles,
        mending,  ///< only where a gradient's estimate is NaN
    };

    ir::NodeId result = 0;
    Way way = Way::own;
};

class Ties {
public:
    /// It cuts what the remedies have it store.
    Ties(const ir::Segment& segment, const Shapes& shapes, const DeviceLimits& limits,
         const Products& products, const Rescaling& rescaling, const Remedies& remedies,
         Cuts& cuts);

    /// Of a product or a quotient: it must be rounded by itself.
    [[nodiscard]] bool is_unfused(ir::NodeId id) const { return rules_[id] == Rule::unfused; }
    /// Of a reduction: one thread must take all its terms, wherever it is worked out.
    [[nodiscard]] bool is_in_order(ir::NodeId id) const { return rules_[id] == Rule::in_order; }
    /// Of a fold.
    [[nodiscard]] bool is_made_once(ir::NodeId id) const { return rules_[id] == Rule::once; }

    void note_made(std::span<const Making> makings);
    /// For those that were made more than once, and those in order that are stored all the same.
    [[nodiscard]] Remedies further_remedies() const;

private:
    enum class Rule : std::uint8_t { none, unfused, in_order, once };

    [[nodiscard]] Rule rule_of_fold(ir::NodeId id, Meeting meeting, const Products& products) const;
    [[nodiscard]] bool can_be_in_order(ir::NodeId id) const;
    [[nodiscard]] bool is_short(ir::NodeId fold) const;

    const ir::Graph& graph_;
    const Shapes& shapes_;
    const Rescaling& rescaling_;
    const Remedies& remedies_;
    const Cuts& cuts_;
    std::int64_t most_stored_bytes_;
    std::vector<Meeting> meetings_;  ///< by node, with those of the arrays that are made from it
    std::vector<Rule> rules_;
    std::map<ir::NodeId, int> times_made_;
    std::set<ir::NodeId> made_by_tiles_;
};

}  // namespace gk::plan
