// Float sums that do not depend on the order of their terms.
//
// A bin has a 64-bit integer total for each band of eight exponents. A term's significand is
// shifted within its band and added there, which is exact, so atomics may take the terms in any
// order.
#pragma once

#include "compiler/ir/graph_builder.hpp"

namespace gk::plan {

/// How many totals a bin has, for terms of f32 or f64.
int bands_of(ir::DType type);

/// The f64 [bins, columns] with the sums of the [rows, columns] `terms` where `guard` holds. It and
/// the valid `keys` are vectors, with an element for each row.
ir::NodeId exact_sums(ir::GraphBuilder& g, ir::NodeId terms, ir::NodeId keys, ir::NodeId guard,
                      ir::NodeId bins);

}  // namespace gk::plan
