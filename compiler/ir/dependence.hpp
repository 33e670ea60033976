// What each value of a kernel varies with, which tells a printer where it can be computed.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace gk::ir {

/// A set of axes, with one bit for each Axis::id.
using AxisSet = std::uint64_t;

AxisSet axis_set(std::span<const Axis> axes);
inline bool has(AxisSet set, const Axis& axis) { return (set >> axis.id & 1) != 0; }

struct Dependence {
    AxisSet axes = 0;  ///< the result of a reduction does not vary with the inner axes
    /// How many passes over the row must be over before it is known. A fold's pass is the greatest
    /// of its inputs', and the folds and sinks with the same number share a walk.
    int pass = 0;
    std::vector<ValueId> variables;  ///< those that it uses and does not itself bind, ascending
};

/// Appends the entries of the values that `known` does not cover yet.
void extend_dependence(const Kernel& kernel, std::vector<Dependence>& known);
std::vector<Dependence> dependence_of(const Kernel& kernel);

int pass_of(std::span<const ValueId> values, std::span<const Dependence> dependence);

/// Its offset, its values and its guard.
std::vector<ValueId> operands_of(const Sink& sink);

/// `roots` and all that computing them needs, ascending, stopping at `folded` values and short of
/// those that are given.
std::vector<ValueId> needed_for(const Kernel& kernel, std::span<const ValueId> roots,
                                const std::function<bool(ValueId)>& is_given = {});
/// All that the folds, the sinks and `more` need.
std::vector<ValueId> live_values(const Kernel& kernel, std::vector<ValueId> more = {});

inline std::size_t fold_index(const Value& folded) { return folded.immediate >> fold_part_bits; }
inline std::size_t fold_part(const Value& folded) {
    return folded.immediate & ((1U << fold_part_bits) - 1);
}

}  // namespace gk::ir
