// Kernels as XLA's custom calls. A call runs on XLA's thread and stream, and never takes the GIL.
#pragma once

#include "arguments.hpp"

namespace gk::python {

/// What a custom call with the attribute `call` = `key` runs. Its arrays are the call's operands,
/// in order, and an attribute named "n3" takes the place of argument 3, which is a number.
/// `results` has the type and the rank of each.
///
/// Operands that have more axes than the stand-ins among the arguments come from `vmap`. The kernel
/// is then run for each place along those, unless it is elementwise.
void register_xla_call(const std::string& key, const Queue& on_cpu,
                       const std::vector<std::pair<Context, Kernel>>& devices,
                       const nb::tuple& positional, const nb::dict& named,
                       const std::vector<std::pair<DType, int>>& results, bool is_elementwise);

/// For `jax.ffi.register_ffi_target`.
nb::capsule xla_handler(bool is_for_gpu);

}  // namespace gk::python
