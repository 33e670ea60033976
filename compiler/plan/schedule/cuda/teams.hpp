// The layout of a kernel with folds, and the steps of choosing one that all its strategies share.
// A team is the threads of a block that share a row.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "compiler/plan/schedule/cuda/grid.hpp"

namespace gk::plan::cuda {

struct Teams {
    std::string name;
    RowTiling rows;
    /// Neighbouring threads take neighbouring rows, and not neighbouring points of one row.
    bool across = false;
    int size = 1;
    int cluster = 1;  ///< blocks whose teams share a row through their shared memory
    /// At each step a thread takes `runs` runs of `lanes` neighbours.
    int lanes = 1;
    int runs = 1;
    bool loops = false;
    std::optional<ir::Size> parts;  ///< blocks that share a row through the device's memory
    /// What goes through shared memory. The block then has whole rows, or a stretch of one row, or
    /// across rows all of them.
    std::vector<Traversal> staged;
    /// All that a scan's points touch is staged, so those past the row's end need no guard.
    bool may_overrun = false;
    /// The last of them is written over the first.
    bool shares_room = false;
    /// The loop leaves its ragged last tile to a second one.
    bool peels = false;
    /// That tile is unrolled instead, so that its loads are wide too. A team is then one thread.
    bool unrolls_last_tile = false;
    /// Rows start anywhere, so each one's runs start at its first boundary. The points before that
    /// are left over, like those after the last run.
    bool realigns = false;
    /// A scan looks back at this many spans of this many tiles.
    int window = 1;
    int span = 1;
    bool prefetches = false;
    bool fetches_widely = false;
    /// Rows are read again, so the last pass has the L2 cache give up first what it is done with.
    bool spares_cache = false;
    int resident_blocks = 0;  ///< on each multiprocessor, which limits registers; 0 leaves it open

    [[nodiscard]] int threads() const { return size * rows.teams; }
    [[nodiscard]] int longest_run() const { return lanes > rows.lanes ? lanes : rows.lanes; }
};

/// Nothing if the stores of its runs could not be made wide. Defined in build_teams.cpp.
std::optional<Launch> build_teams(const Work& work, const Teams& teams);

inline constexpr std::int64_t unlimited_blocks = std::numeric_limits<std::int64_t>::max();

// These two make the teams loop, or share each row among several blocks if the rows alone give too
// few for `wanted_blocks`. A split scan has a block for each step, and no reduction.
void split_reduction(Teams& teams, const Work& work, std::int64_t wanted_blocks);
void split_scan(Teams& teams, const Work& work, std::int64_t wanted_blocks);

// These two send the buffers through shared memory, and tell whether it holds them.
bool stage(Teams& teams, const Work& work, const std::vector<Traversal>& traversals);
bool stage_scan(Teams& teams, const Work& work, const std::vector<Traversal>& traversals);

/// Makes the choices that follow from the rest: peeling, hints to the cache and a limit on
/// registers.
void finish_reduction(Teams& teams, const Work& work);

bool needs_few_registers(const Work& work);
/// How many blocks of that many threads a multiprocessor runs where registers are limited.
int lean_blocks(const Work& work, int threads);
/// A span or a window, from its fraction in Tuning::LookBack.
int look_back_reach(const Work& work, int fraction);

inline int odd_up_to(int value) { return (value - 1) | 1; }

}  // namespace gk::plan::cuda
