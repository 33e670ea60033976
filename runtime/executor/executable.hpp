// A program, and the plans that one executor has made and loaded for it.
#pragma once

#include "compiler/ir/program.hpp"
#include "compiler/plan/plan.hpp"
#include "runtime/executor/datum.hpp"

namespace gk::runtime {

struct LoadedPlan {
    plan::Plan plan;
    std::shared_ptr<const ir::SegmentedProgram> program;
    std::vector<std::uint64_t> values;  ///< of the tape, for the present call
    std::vector<std::shared_ptr<const device::Kernel>> kernels;
    std::vector<Datum> tables;  ///< by buffer; empty for the other kinds

    [[nodiscard]] std::uint64_t bytes_of(ir::BufferId id) const {
        return values[plan.buffers[id].elements] * size_of(plan.buffers[id].dtype);
    }
};

/// A plan that was made ahead of time, without its kernels' bodies.
struct StoredPlan {
    plan::Plan plan;
    std::vector<cache::Module> modules;
};

struct Executable {
    explicit Executable(std::shared_ptr<const ir::SegmentedProgram> segmented)
        : program(std::move(segmented)), plans(program->segments.size()) {}
    explicit Executable(const ir::Program& checked);

    /// Whether running it waits for the device, to learn a size or a condition.
    [[nodiscard]] bool reads_back() const;

    std::shared_ptr<const ir::SegmentedProgram> program;
    /// By segment, the latest used first.
    std::vector<std::vector<std::shared_ptr<LoadedPlan>>> plans;
    /// By segment, if there are any: those to try before planning.
    std::shared_ptr<const std::vector<std::vector<StoredPlan>>> stored;
};

}  // namespace gk::runtime
