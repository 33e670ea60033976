// One call of a fn, over the leading axes of its arguments.
//
// The fn is checked for a single element, with a stand-in for each argument that has more. So its
// scalars have rank 0, and its arrays are those of any kernel. Then that work is mapped.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Thrown for a call that returns an array where the guard has axes, which then do not line up with
/// the mapped ones. The call is to be checked again under the scalar guard.
struct GuardMisaligned {};

class Mapping {
public:
    /// The sizes of the last axes of an argument, which the fn sees. The others are mapped.
    struct Argument {
        Array array;
        Nodes own_sizes;
    };

    /// Fails, here or when the program runs, unless the mapped axes broadcast.
    Mapping(Context& cx, std::vector<Argument> arguments);

    /// Each argument as the fn sees it.
    [[nodiscard]] const std::vector<Array>& seen() const { return seen_; }
    /// The same of the guard.
    [[nodiscard]] NodeId guard() const { return guard_; }

    /// The results of all elements, from the result of one. It ends the mapping.
    Value finish(const Value& result);
    /// After that, whether the result needed the elements of this argument.
    [[nodiscard]] bool has_used(std::size_t argument) const { return used_[argument]; }

private:
    Array spread(Array x, int own_rank);

    Context& cx_;
    ir::GraphBuilder& g_;
    std::vector<Argument> arguments_;
    Nodes mapped_;  ///< nodes whose shapes broadcast to that of the mapped axes
    int mapped_rank_;
    ir::GraphBuilder::Checkpoint start_{};
    std::vector<Array> seen_;
    NodeId guard_;
    std::vector<bool> used_;
};

/// Whether a call from here needs a `Mapping` even if it has no axes to map over.
bool is_outermost_fn_call(const Context& cx);

}  // namespace gk::check
