// How each node's value for one chunk lies in its value for the whole arrays.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/passes/reach/numbers.hpp"

namespace gk::passes::reach {

/// Why a chunk's value is no part of the whole value.
struct Obstacle {
    ir::SiteId site = ir::no_site;
    std::string_view deed;  ///< what the operation does, to follow "this"
};

/// The elements from `first` up to `n + end` along the cut axis. For a chunk that starts at s, each
/// such element i is element s + i of the whole value.
struct Run {
    Exact first = 0;
    Exact end = INT64_MAX;

    [[nodiscard]] Run moved(Exact by) const { return {first + by, end + by}; }
    void keep_within(const Run& other);

    bool operator==(const Run&) const = default;
};

/// What the elements outside the run need, where the chunk ends with the whole axis.
struct Ends {
    Exact depth = 0;     ///< no fewer than the elements from an end that they depend on
    bool wraps = false;  ///< some of them are at the other end
    std::optional<Obstacle> obstacle;

    void take_in(const Ends& other);
};

/// With no obstacle and no reduction, it is the same for every chunk, or else has one cut axis.
struct Value {
    Number number;  ///< of a host scalar
    std::vector<Number> shape;
    Run run;
    Ends ends;
    std::optional<Obstacle> obstacle;
    /// A plain reduction over the whole cut axis, which chunks can share out.
    std::optional<Obstacle> reduction;
    /// Within the run, element i is `i + shift`. That is an obstacle, but not to a gather.
    std::optional<Exact> shift;

    /// The first axis whose size depends on the chunk.
    [[nodiscard]] std::optional<int> cut_axis() const;
    [[nodiscard]] bool is_blocked() const { return obstacle || reduction; }
    void block(const Obstacle& found);
    void inherit_obstacles(const Value& other);
};

/// Of any node but an `input`, from the values of the nodes before it.
Value value_of(const ir::Node& node, const std::vector<Value>& earlier, const Lengths& lengths);

}  // namespace gk::passes::reach
