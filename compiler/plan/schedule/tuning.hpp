// The tuning numbers that all devices share. cuda/tuning.hpp says how to read their origins.
#pragma once

namespace gk::plan {

/// How the work at a point is weighed.
struct Weighing {
    /// An axis that takes steps of up to this many elements counts as running through neighbours.
    /// Derived: a 32-byte sector holds eight `f32`, so such steps skip no sector.
    static constexpr int adjacent_step = 7;
    /// An operation counts as one, and as one more for each so many instructions of its cost.
    /// Chosen. The limits on operations in all the tuning data are in this unit.
    static constexpr int instructions_an_operation = 8;
};

/// Which short axes are unrolled into a kernel's body before a strategy sees it.
/// Shapes: row_norm_narrow, column_sum_narrow, kde, and the sweep's axes of 1 to 32.
struct Unrolling {
    /// The most operations in a body once unrolled. Chosen, to bound the time to compile.
    static constexpr int operations = 1000;
    /// The longest row that one thread does alone. Chosen.
    static constexpr int row_points = 32;
    /// The same for a window, whose loads the thread's neighbouring rows then share. Derived: it
    /// admits 15 by 15, and the operations that padding gives each of those.
    static constexpr int window_points = 225;
    static constexpr int window_operations = 20 * window_points;
    /// On a GPU, a contiguous row with this many points that fills a sector goes to a team instead.
    /// Derived: that many `f32` fill a sector.
    static constexpr int team_row_points = 8;
    /// The most rows that become one because they share loads. Chosen: it admits x, y, z and w.
    static constexpr int sharing_rows = 4;
    /// The most rows that become one because each picks its own operand of a `stack`. Chosen: it
    /// admits the 27 directions of a lattice.
    static constexpr int stacked_rows = 27;
    /// The most operations that unrolling such an axis adds, where each row has lost the other
    /// operands. Chosen, to bound the time to compile.
    static constexpr int stacked_operations = 2000;
    /// As many become one if they share at least so many values. Derived: an element's loads and
    /// stores hide less work than that. On an H200, a million solves of 5 by 5 then take 49 us, and
    /// otherwise 190.
    static constexpr int shared_values = 100;
    /// The most bytes of state that such rows have together. Chosen: it is 16 registers.
    static constexpr int state_bytes = 64;
    /// How many points of a nest are unrolled. A whole run is, if its length is known and a point
    /// has no more than so many values. Derived: counting then adds 2% at most to a tile's 64
    /// operations.
    static constexpr int nest_points = 4;
    static constexpr int whole_run_values = 160;
};

/// A loop of the user's on a GPU counts towards a look for a request to stop once in several
/// passes. Derived: counting takes three instructions, which are 2% of 128.
struct StopCounting {
    static constexpr int values_between_counts = 128;
    /// Chosen, to bound the time to compile.
    static constexpr int most_passes = 8;
};

}  // namespace gk::plan
