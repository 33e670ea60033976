// Writes the statements of a kernel that a Grid has laid out. Which points a thread takes is
// already in its values, so what is left is the loop over steps, staging, and how threads meet.
#pragma once

#include <vector>

#include "compiler/plan/schedule/cuda/schedule.hpp"
#include "compiler/plan/schedule/placer.hpp"

namespace gk::plan::cuda {

class BlockWriter : public Placer {
public:
    /// Binds the block and the thread.
    BlockWriter(const ir::Kernel& kernel, const Schedule& schedule, const Launch& launch,
                const Target& target);

    const Schedule& schedule;

    enum class Direction : std::uint8_t { forwards, backwards };

    /// Writes `body` once, or as the loop over steps with what does not change taken out. Around it
    /// come the copies and the barriers of what is staged.
    void each_step(const Pass& pass, const Body& body, Direction direction = Direction::forwards);
    /// A loop of that many steps, with the step's axis bound.
    void repeat_steps(ir::ValueId steps, int unroll, const Body& body,
                      Direction direction = Direction::forwards);
    /// The work of these sinks is done only under their guards, which few threads pass.
    void place_rare_sinks(ir::Sink::When when);

protected:
    /// Fills the tiles of that nest.
    void begin_point(ir::ValueId position) override;

private:
    void one_step(const Pass& pass, const Body& body);
    void fill_stages();
    void empty_stages(const Pass& pass);
    void copy(const Schedule::Stage& stage, ArrayId to, ArrayId from);

    bool has_begun_ = false;
};

// The usual bodies of a launch.

/// For a kernel without folds.
void write_map(BlockWriter& writer);
/// For reductions, or scans. Defined in write_folds.cpp.
void write_folds(BlockWriter& writer);

/// Whether the kernel's one fold adds up states that are each 0 or 1. A warp scans those by a vote.
bool counts_flags(const ir::Kernel& kernel);

}  // namespace gk::plan::cuda
