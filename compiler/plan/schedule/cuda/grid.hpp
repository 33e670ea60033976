// A CUDA launch in the making: its block, thread and step, and the rows that they map to.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compiler/plan/schedule/cuda/block_writer.hpp"
#include "compiler/plan/schedule/cuda/division.hpp"
#include "compiler/plan/schedule/cuda/traversals.hpp"
#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/spread.hpp"

namespace gk::plan::cuda {

/// How the parallel axes are dealt out to the teams of blocks. Without folds, a team is one thread.
struct RowTiling {
    int teams = 1;   ///< in a block
    int lanes = 1;   ///< neighbours along the last axis that a team takes
    int copies = 1;  ///< of such runs, a block's worth apart
    /// With a second axis, a block is a rectangle `width` teams wide, and a team takes `depth`
    /// neighbours along that axis.
    std::optional<std::size_t> second;
    int width = 1;
    int depth = 1;
    /// Where rows are narrow, the teams' rectangles follow each other in order, through all axes.
    bool is_packed = false;
    /// With a frame, the rectangles cover only the array's inside; see frames.hpp.
    enum class Framing : std::uint8_t { none, upright, sheared } framing = Framing::none;

    /// How many blocks cover the rows.
    [[nodiscard]] ir::Size groups(const Work& work) const;
    [[nodiscard]] int rows_per_team() const { return lanes * copies * depth; }
    [[nodiscard]] int longest_run() const { return lanes; }
};

using Write = std::function<void(BlockWriter&)>;

class Grid {
public:
    /// With `steps`, each thread loops.
    Grid(const Work& work, ir::Size blocks, int threads, std::optional<ir::Size> steps = {});

    ir::KernelBuilder builder;
    Schedule schedule;
    Spread layout;
    ir::Affine block, thread, step;

    /// The rows of one team. Without a second axis, whole runs of lanes only: the rest is left
    /// over.
    std::vector<Point> rows(const RowTiling& tiling, const ir::Affine& group,
                            const ir::Affine& team);
    /// Run number `run` of `lanes` points over these axes, flattened.
    std::vector<Point> run(std::span<const ir::Axis> axes, const ir::Affine& run, int lanes,
                           bool may_overhang = true);
    /// The point at that offset after the last whole run.
    Point leftover(std::span<const ir::Axis> axes, const ir::Affine& offset, int lanes);

    /// Sends the traversal through shared memory. The block's points at each step are `count` from
    /// `first`, or those before `end`, and `count` is at most `most`.
    void stage(const Traversal& traversal, const ir::Affine& first, ir::Size count,
               const ir::Affine& end, int most);
    /// Makes a small size a constant of the code, where it can be a part of addresses.
    void specialise(ir::Size size);
    /// Fetches ahead whatever is read in the order of that axis, by blocks and steps that follow
    /// it.
    void prefetch(const ir::Axis& slowest);

    /// Lays the kernel out as `layout` says. Call once.
    void spread_body();
    /// Makes neighbouring accesses wide, and lets `write` give the statements. Returns nothing if
    /// it is `fussy` and some stores could not be made so.
    std::optional<Launch> finish(std::string description, bool fussy, const Write& write) &&;

private:
    std::vector<Point> tiled_rows(const RowTiling& tiling, const ir::Affine& group,
                                  const ir::Affine& team);
    /// Once the columns are constants, a choice among them may leave an array with no load.
    void drop_unread_buffers();

    ir::Kernel kernel_;  ///< with its staged accesses redirected
    const Target& target_;
    const Tuning& tuning_;
    ir::Size blocks_;
    ir::Size steps_;
    int threads_;
    Division division_;
};

}  // namespace gk::plan::cuda
