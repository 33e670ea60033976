// A kernel's axes are those of the array that it stores, unless a reshape hides a reduction's rows
// in them. Those axes are then split where the rows end, so that a row is reduced once, on the
// chip.
#pragma once

#include <vector>

#include "compiler/ir/node.hpp"
#include "compiler/ir/tracer.hpp"

namespace gk::plan {

struct Fusion;

struct SplitDomain {
    std::vector<ir::Shape> factors;  ///< of each axis of the array, outermost first

    [[nodiscard]] ir::Shape extents() const;
};

SplitDomain split_at_reshape(const Fusion& fusion, ir::NodeId stored);

}  // namespace gk::plan
