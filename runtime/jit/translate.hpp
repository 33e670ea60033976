// From the compiler's types to the runtime's. Only here do the two meet, so that either may change.
#pragma once

#include "compiler/ir/program.hpp"
#include "compiler/plan/plan.hpp"
#include "runtime/executable/plan.hpp"
#include "runtime/executable/program.hpp"

namespace gk::jit {

executable::Program translate(const ir::SegmentedProgram& program);
executable::Plan translate(plan::Plan plan);

}  // namespace gk::jit
