// `print` within kernels and fns.
//
// A fn's loop runs on the device, where nothing can be shown. So the loop keeps the values of its
// first few lines in further variables, and they are printed after it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/context.hpp"

namespace gk::check {

/// What becomes a `print` node.
struct Line {
    Nodes operands;  ///< the guard, and then the values
    std::string text;
    bool was_kept = false;  ///< by an inner loop
};

void print_values(Context& cx, std::span<const Value> values);
/// Prints it now, or leaves it to the loop that it is in.
void add_line(Context& cx, Line line);

/// Gives a loop a further variable, from its first value and from how a pass changes it. Returns
/// its place in the loop's state.
using AddVariable = std::function<NodeId(NodeId first, const std::function<NodeId(NodeId)>& next)>;

/// The lines to print after a loop, for those within it. Their operands are places in its state.
std::vector<Line> keep_lines(ir::GraphBuilder& g, std::span<const Line> lines,
                             const AddVariable& add);

}  // namespace gk::check
