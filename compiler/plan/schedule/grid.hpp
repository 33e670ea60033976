// A CUDA launch in the making: its block, thread and step, and the rows that they map to.
#pragma once

#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/plan/schedule/spread.hpp"
#include "compiler/plan/schedule/streams.hpp"

namespace gk::plan {

/// How the parallel axes are dealt out to the slots of blocks. A slot is a thread, or a team.
struct RowTiling {
    int slots = 1;   ///< in a block
    int lanes = 1;   ///< neighbours along the last axis that a slot takes
    int copies = 1;  ///< of such runs, a block's worth apart
    /// With a second axis, a block is a rectangle `width` slots wide, and a slot takes `depth`
    /// neighbours along that axis.
    std::optional<std::size_t> second;
    int width = 1;
    int depth = 1;

    /// How many blocks cover the rows.
    [[nodiscard]] ir::Size groups(const ir::Kernel& kernel, const Target& target) const;
    [[nodiscard]] int rows_per_slot() const { return lanes * copies * depth; }
};

class Grid {
public:
    Grid(const ir::Kernel& kernel, const Target& target, ir::Size blocks, int threads,
         std::optional<ir::Size> steps);

    ir::KernelBuilder builder;
    CudaSchedule schedule;
    Spread layout;
    ir::Affine block, thread, step;

    /// The rows of one slot. Without a second axis, whole runs of lanes only: the rest is left
    /// over.
    std::vector<Point> rows(const RowTiling& tiling, const ir::Affine& group,
                            const ir::Affine& slot);
    /// Run number `run` of `lanes` points over these axes, flattened.
    std::vector<Point> run(std::span<const ir::Axis> axes, const ir::Affine& run, int lanes,
                           bool may_overhang = true);
    /// The point at that offset after the last whole run.
    Point leftover(std::span<const ir::Axis> axes, const ir::Affine& offset, int lanes);

    /// Sends the stream through shared memory. The block's points at each step are `count` from
    /// `first`, or those before `end`, and `count` is at most `most`.
    void stage(const Stream& stream, const ir::Affine& first, ir::Size count, const ir::Affine& end,
               int most);
    /// Makes a small size a constant of the code, where it can be a part of addresses.
    void specialise(ir::Size size);
    /// Lets the last stage, which is written, take the place of the first.
    void share_room();
    /// Fetches ahead whatever is read in the order of that axis, by blocks and steps that follow
    /// it.
    void prefetch(const ir::Axis& slowest);

    /// Lays the kernel out as `layout` says. Call once.
    void spread_body();
    /// Returns nothing if it is `fussy` and neighbouring stores could not be made wide.
    std::optional<Launch> finish(std::string description, bool fussy) &&;

private:
    std::vector<Point> tiled_rows(const RowTiling& tiling, const ir::Affine& group,
                                  const ir::Affine& slot);

    ir::Kernel kernel_;  ///< with its staged accesses redirected
    const Target& target_;
    ir::Size blocks_;
    ir::Size steps_;
    int threads_;
};

/// The largest power of two up to `most` that divides the size.
int dividing_lanes(ir::Size size, int most);
/// The largest power of two up to `value`, and at least 1.
int floor_to_power(std::int64_t value);

}  // namespace gk::plan
