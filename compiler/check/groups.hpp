// The groups of rows that `offsets=`, or `by=` and `groups=`, make of an array's first axis.
#pragma once

#include <functional>
#include <optional>

#include "compiler/check/context.hpp"

namespace gk::check {

/// The arguments that say what the groups are. Those that are left out are `None`.
struct Grouping {
    const Value& offsets;
    const Value& by;
    const Value& groups;

    [[nodiscard]] bool is_given() const;
};

class Groups {
public:
    /// Checks the arguments against the first axis of `x`.
    Groups(Context& cx, NodeId x, const Grouping& grouping);

    // Each `x` below has as many rows as that one.

    /// As `GraphBuilder::reduce`, with the groups as the first axis.
    [[nodiscard]] NodeId reduce(NodeId x, ir::Combiner combiner) const;
    /// The number of each group's rows, along the first of `rank` axes.
    [[nodiscard]] NodeId sizes(int rank) const;
    /// For each row, what `of_groups` has for its group. A row of no group gets any value.
    [[nodiscard]] NodeId at_rows(NodeId of_groups) const;

    /// Offsets for the rows as `in_order` and `sorted` have them.
    [[nodiscard]] NodeId offsets() const;
    /// With each group's rows together, in the order of the groups.
    [[nodiscard]] NodeId in_order(NodeId x) const;
    /// The same with each group's elements ascending, and with the first axis moved to the end.
    /// A 0 follows the rows there, so that every offset is a valid position.
    [[nodiscard]] NodeId sorted(NodeId x) const;

    /// Requires offsets that leave no row out, and gives `FoldParts::restarts` for that rank.
    [[nodiscard]] NodeId restarts(int rank) const;
    [[nodiscard]] NodeId scan(NodeId x, ir::Combiner combiner) const;

private:
    void take_offsets(const Array& offsets);
    void take_keys(const Array& keys, const Value& groups);
    void require_all_rows() const;
    /// For each row, a number from 0 to `count_ + 1` that is 1 more than its group's.
    [[nodiscard]] NodeId numbers() const;
    [[nodiscard]] NodeId scattered(NodeId x, ir::Combiner combiner, NodeId start,
                                   NodeId guard) const;
    [[nodiscard]] NodeId combined(NodeId x, ir::Combiner combiner) const;
    [[nodiscard]] NodeId position_of(NodeId x, ir::Combiner combiner) const;
    [[nodiscard]] NodeId deviation(NodeId x) const;
    /// Of each group, as i64: its first offset, or with 1 its last.
    [[nodiscard]] NodeId bounds(int side) const;

    Context& cx_;
    ir::GraphBuilder& g_;
    NodeId length_ = 0;
    NodeId count_ = 0;
    std::optional<NodeId> offsets_;
    /// Valid positions. A fn has them for offsets too, since it works element by element.
    std::optional<NodeId> keys_;
    NodeId is_member_;  ///< of each row that has a key
};

}  // namespace gk::check
