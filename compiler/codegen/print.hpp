// Launch to source text.
#pragma once

#include <string>

#include "compiler/plan/plan.hpp"

namespace gk::codegen {

/// Self-contained CUDA C++ or C++, by the launch's schedule. Its entry point is `gk_kernel`.
std::string print(const plan::Launch& launch);

std::string print_cuda(const plan::Launch& launch);
std::string print_cpu(const plan::Launch& launch);

}  // namespace gk::codegen
