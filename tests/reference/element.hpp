// One element of the reference evaluator: a value, and how far a right answer may lie from it.
#pragma once

#include <limits>
#include <span>

#include "compiler/ir/op.hpp"
#include "compiler/ir/scalar.hpp"

namespace gk::reference {

inline constexpr double anything = std::numeric_limits<double>::infinity();

struct Element {
    ir::Scalar value;
    /// An integer's is 0 or `anything`: the latter where it was decided by floats too close to
    /// call.
    double radius = 0;

    [[nodiscard]] bool is_known() const { return radius != anything; }
    [[nodiscard]] double number() const { return value.as_float(); }
    [[nodiscard]] bool admits(ir::Scalar found) const;
};

/// The distance from 1 to the next float of the type.
double epsilon(ir::DType type);
/// A little less than the type's largest and smallest normal floats.
double largest(ir::DType type);
double smallest(ir::DType type);

/// An `f32` that may also have been rounded to that half, at any scale up to its own.
Element perhaps_rounded(Element x, ir::DType half);

/// The operation, with its own rounding and its operands' radii carried through.
Element apply(ir::Op op, ir::DType result, std::span<const Element> operands);

}  // namespace gk::reference
