// The ways to run a kernel on a GPU. Each has a file of its name in strategies/.
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "compiler/plan/schedule/cuda/work.hpp"
#include "compiler/plan/schedule/strategy.hpp"

namespace gk::plan::cuda {

using Strategy = plan::Strategy<Work>;

Strategy small_elementwise();
Strategy staged_elementwise();
Strategy transposing_tiles();
Strategy stencil_tiles();
Strategy gathering_tiles();
Strategy shared_bins();
Strategy cached_bins();
Strategy shared_tables();
Strategy elementwise();
Strategy tallied_rows();
Strategy few_pairs();
Strategy tiled_products();
Strategy folded_products();
Strategy small_rows();
Strategy tiled_pairs();
Strategy all_pairs();
Strategy sliding_windows();
Strategy turning_rows();
Strategy column_reductions();
Strategy column_scans();
Strategy row_reductions();
Strategy row_scans();

/// In the order in which they are asked.
std::span<const Strategy> strategies();

/// A strategy's `schedule`, made of its two halves. `Choose(work, most_lanes)` gives a layout whose
/// runs of neighbours are no longer than that. `Build(work, layout)` gives nothing if the stores of
/// such runs prove not to be aligned, and the choice is then made again with shorter ones.
template <auto Choose, auto Build>
Launch choose_and_build(const Work& work) {
    for (int most_lanes = vector_bytes;;) {
        const auto layout = Choose(work, most_lanes);
        if (std::optional<Launch> launch = Build(work, layout)) return std::move(*launch);
        most_lanes = layout.longest_run() / 2;
    }
}

}  // namespace gk::plan::cuda
