// Checks the rules of graph.hpp and kernel.hpp that a pass could break. Each function throws
// std::logic_error for the first one that does not hold.
#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/program.hpp"

namespace gk::ir {

void verify(const Graph& graph);
void verify(const Program& program);
void verify(const Kernel& kernel);

}  // namespace gk::ir
