// The folds that multiply floats together: `prod`, `cumprod` and `recurrence`.
//
// A device multiplies in groups. One group's product may overflow and another's vanish though the
// whole is an ordinary number, and inf times 0 is NaN. So a product is held as two parts that do
// neither: a significand from 1 to 2, and the exponent of 2 as an i64.
#pragma once

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {

/// The state is (significand, exponent).
Fold product_fold(KernelBuilder& builder, DType type);
Values product_state(KernelBuilder& builder, ValueId x);
ValueId product_result(KernelBuilder& builder, const Values& state);

/// For a result of this type. The state is the map y -> a * y + b, with b as its first part. Floats
/// are worked on in f64.
Fold recurrence_fold(KernelBuilder& builder, DType type);
Values recurrence_state(KernelBuilder& builder, ValueId a, ValueId b);

}  // namespace gk::ir
