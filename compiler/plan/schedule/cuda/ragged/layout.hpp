// How the steps of ragged rows are dealt out to blocks and threads.
#pragma once

#include "compiler/plan/schedule/ragged_writer.hpp"

namespace gk::plan::cuda::ragged {

struct Layout {
    int threads = 1;
    int width = 1;          ///< the columns of a block
    program::Team walkers;  ///< the threads that walk one column
    int steps = 1;          ///< of each of them, in a tile
    ir::Size strips;        ///< of columns
    ir::Size tiles, shares;
    ir::Size share_tiles;
    ir::BufferId first_groups = 0;  ///< of each tile, and after the last
    int abreast = 0;                ///< the columns of each thread, where the block walks as one

    [[nodiscard]] int tile_steps() const { return walkers.size * steps; }
};

/// The elements of a tile that one thread brings in.
struct Elements {
    ir::Values rows, columns;
    std::vector<ir::Values> states;
    ir::Values all;
    ir::Values first_loads;  ///< those that wait for no other
};

/// Also allocates the walk's scratch.
Layout choose_layout(Walk& walk);
Elements elements_of_a_thread(Walk& walk, const Layout& layout);

Expression thread_of(WalkWriter& w);

/// Where a block and its thread stand.
struct Place {
    Place(WalkWriter& w, const Layout& layout) : thread(thread_of(w)) {
        const Expression block = w.block();
        const Expression strips = w.size(layout.strips);
        const Expression count = w.size(layout.share_tiles);
        share = w.let("share", w.over(block, strips));
        first_column =
            w.let("first_column", w.times(w.modulo(block, strips), w.index(layout.width)));
        first_tile = w.let("first_tile", w.times(share, count));
        end_tile = w.let("end_tile", w.at_most(w.plus(first_tile, count), w.size(layout.tiles)));
    }

    Expression thread, share{}, first_column{}, first_tile{}, end_tile{};
};

}  // namespace gk::plan::cuda::ragged
