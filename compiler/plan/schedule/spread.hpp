// Unroll and jam: copies a kernel's body for each of the points that one thread does at a time.
#pragma once

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan {

/// Coordinates for some of the kernel's axes. They are in range even where the point is not valid.
struct Point {
    ir::Index coordinates;
    std::optional<ir::ValueId> valid;
};

struct Spread {
    enum class Folding : std::uint8_t {
        kept,
        inlined,       ///< the points are the whole row, so no fold is left
        wide_sums,     ///< f32 sums run long, and get f64 totals
        wide_moments,  ///< and variances too
    };

    std::vector<Point> rows;
    std::vector<Point> points{{}};  ///< of each row, in order
    /// Done once, after the points: of each row, or for a kernel without folds, further rows.
    std::vector<Point> leftovers;
    Folding folding = Folding::kept;
    /// A scan's points form this many runs, between which other threads' points come.
    std::size_t pieces = 1;
    /// Whether this thread is the one to do its rows' own sinks.
    std::optional<ir::ValueId> leader;
};

/// Adds the copies' folds and sinks to the builder, whose axes the points are made of.
void spread(ir::KernelBuilder& builder, const ir::Kernel& kernel, const Spread& layout);

}  // namespace gk::plan
