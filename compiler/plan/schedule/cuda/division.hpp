// Division of an `f32` by a constant, as a multiplication in `f64`. That is three instructions in
// place of fifteen and a branch, and gives the same bits.
#pragma once

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda {

/// Whether a kernel gains by it: one that waits for arithmetic, on a GPU with fast `f64`.
bool prefers_dividing_in_f64(const Work& work);

/// The quotient by way of `f64`, if the value is such a division and that rounds correctly.
std::optional<ir::ValueId> divided_in_f64(ir::KernelBuilder& builder, const ir::Value& value);

}  // namespace gk::plan::cuda
