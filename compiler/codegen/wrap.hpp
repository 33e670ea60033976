// Makes a whole translation unit of a kernel's body.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace gk::codegen {

struct Wrapping {
    /// Files of compiler/codegen/headers, beyond those that the kernel's values and sinks need.
    /// One header may `#include "another.cuh"`; each is pasted in once.
    std::vector<std::string_view> headers;
    std::string attributes;    ///< of the entry point, such as `__launch_bounds__(256)`
    std::string declarations;  ///< types and functions to stand before it
};

/// The headers, `struct Args` with an 8-byte slot for each argument, and the entry point, all in
/// the namespace `gk`. The body sees each argument as a local, named as ValuePrinter names it.
///
///     extern "C" __global__ void gk_kernel(const Args args)        for CUDA
///     extern "C" void gk_kernel(const void* slots, long long task)  for the CPU
std::string wrap(const plan::Launch& launch, std::string_view body, const Wrapping& wrapping = {});

}  // namespace gk::codegen
