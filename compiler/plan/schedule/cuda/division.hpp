// Division by a constant takes fifteen instructions and a branch. A kernel that waits
// for arithmetic has two shorter ways.
#pragma once

#include <cstdint>

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda {

enum class Division : std::uint8_t {
    plain,
    /// For an `f32`, a multiplication in `f64`, which gives the same bits.
    in_f64,
    /// A multiplication and a correction, which leave the unit for conversions to a kernel's
    /// exponentials. The bits are the same unless the dividend is below 2^-100, and then the
    /// exponential is 1 either way.
    corrected,
};

Division division_for(const Work& work);

/// The quotient in that way, if the value is such a division and the way suits its divisor.
std::optional<ir::ValueId> divided_by_constant(ir::KernelBuilder& builder, const ir::Value& value,
                                               Division way);

/// A dividend of 0 sends a warp down the division's slow path. This gives the same quotient without
/// that, if the value is a division of what a `relu` or a choice often makes 0.
std::optional<ir::ValueId> divided_past_zeros(ir::KernelBuilder& builder, const ir::Value& value);

}  // namespace gk::plan::cuda
