// A sum of products over arrays whose axes have labels, as `einsum` and `tensordot` describe one.
#pragma once

#include <vector>

#include "compiler/check/context.hpp"

namespace gk::check {

/// From 0 to 63.
using Label = int;

struct LabelledArray {
    Array array;
    std::vector<Label> labels;  ///< one for each axis, all different
};

/// The product of the operands, summed over the labels that `result` lacks. Axes of one label must
/// broadcast. Each pair of operands becomes a `sum` over a broadcast product.
Array contract(Context& cx, std::vector<LabelledArray> operands, const std::vector<Label>& result);

}  // namespace gk::check
