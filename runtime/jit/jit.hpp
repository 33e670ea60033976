// Executables whose segments are compiled as control reaches them, for the sizes that they meet.
#pragma once

#include <functional>
#include <span>

#include "compiler/ir/program.hpp"
#include "runtime/executor/executable.hpp"

namespace gk::plan {
struct Plan;
}

namespace gk::jit {

/// Sees each plan that is made, with the segment and the inputs that it was made for.
/// With a watcher, none comes from the cache.
using PlanWatcher = std::function<void(const ir::SegmentedProgram&, const ir::Segment&,
                                       std::span<const ir::InputFacts>, const plan::Plan&)>;

runtime::Executable make_executable(const ir::Program& checked, PlanWatcher watcher = {});

// copier.cpp

/// What an executor's `make_copier` runs.
ir::Program copying_program(ir::DType type, int rank);
runtime::Executable make_copier(ir::DType type, int rank);

}  // namespace gk::jit
