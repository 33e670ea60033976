#include "compiler/plan/schedule/cuda/ragged/layout.hpp"

#include <algorithm>

#include "compiler/plan/schedule/cuda/work.hpp"

namespace gk::plan::cuda::ragged {
namespace {

using namespace ir;

Layout choose_abreast(const Walk& walk, const Work& work, int threads) {
    const Tuning::Ragged& tuning = work.tuning.ragged;
    const int most = std::min({tuning.abreast_columns, work.most_points,
                               floor_to_power(tuning.abreast_state_bytes / work.state_bytes * 2)});
    Layout layout{.threads = threads,
                  .steps = tuning.abreast_steps,
                  .abreast = power_for(ceil_div(walk.columns, threads), 1, most)};
    layout.width = threads * layout.abreast;
    return layout;
}

Layout choose_tiles(const Walk& walk, const Work& work) {
    const Tuning::Ragged& tuning = work.tuning.ragged;
    Layout layout{.threads = work.threads, .width = power_for(walk.columns, 1, warp)};
    layout.walkers = {layout.threads / layout.width,
                      layout.width < tuning.wide_columns ? 1 : layout.width};
    const std::int64_t room =
        work.limits.shared_bytes_per_block / layout.threads - work.state_bytes;
    const std::int64_t fitting = room / (state_bytes(walk.original) + word_bytes) - 1;
    const std::int64_t wanted =
        std::min(layout.width == 1 ? tuning.lone_steps : tuning.steps, work.most_sharing_points());
    layout.steps = static_cast<int>(std::max<std::int64_t>(std::min(wanted, fitting), 1) - 1) | 1;
    return layout;
}

}  // namespace

Layout choose_layout(Walk& walk) {
    const Work work(walk.original, walk.target);
    const Tuning::Ragged& tuning = work.tuning.ragged;
    const int threads = std::min(tuning.abreast_threads, work.threads);
    Layout layout = prefers(walk.columns >= threads) ? choose_abreast(walk, work, threads)
                                                     : choose_tiles(walk, work);
    const std::int64_t blocks =
        layout.abreast > 0
            ? std::int64_t{work.limits.processors} * tuning.abreast_blocks * tuning.abreast_waves
            : tuning.waves * work.resident_blocks();
    layout.strips = ceil_div(walk.columns, layout.width);
    layout.tiles = ceil_div(walk.steps, layout.tile_steps());
    layout.share_tiles = min(ceil_div(layout.tiles * layout.strips, blocks), layout.tiles);
    layout.shares = ceil_div(layout.tiles, layout.share_tiles);
    layout.first_groups = walk.add_buffer(walk.original.index_type, layout.tiles + 1);
    walk.allocate_parts(layout.shares);
    return layout;
}

Elements elements_of_a_thread(Walk& walk, const Layout& layout) {
    Elements elements;
    for (int i = 0; i < std::max(layout.abreast, 1); ++i)
        elements.columns.push_back(walk.given_index());
    for (int i = 0; i < (layout.abreast > 0 ? 1 : layout.steps); ++i)
        elements.rows.push_back(walk.given_index());
    for (const ValueId row : elements.rows) {
        for (const ValueId column : elements.columns) {
            const Values& state = elements.states.emplace_back(walk.state_at(row, column));
            elements.all.insert(elements.all.end(), state.begin(), state.end());
        }
    }
    const Kernel& kernel = walk.builder.kernel;
    std::vector<bool> waits(kernel.values.size());
    for (const ValueId id : needed_for(kernel, elements.all)) {
        const Value& value = kernel.values[id];
        waits[id] =
            std::ranges::any_of(value.operands, [&](ValueId operand) { return waits[operand]; });
        if (value.kind != ValueKind::load || waits[id]) continue;
        waits[id] = true;
        elements.first_loads.push_back(id);
    }
    return elements;
}

Expression thread_of(WalkWriter& w) {
    return w.let("thread", w.cast(w.coordinate(program::Coordinate::thread), DType::i32));
}

}  // namespace gk::plan::cuda::ragged
