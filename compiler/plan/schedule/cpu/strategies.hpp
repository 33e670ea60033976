// The ways to run a kernel on the CPU. Each has a file of its name in strategies/.
#pragma once

#include <span>

#include "compiler/plan/schedule/cpu/work.hpp"
#include "compiler/plan/schedule/strategy.hpp"

namespace gk::plan::cpu {

using Strategy = plan::Strategy<Work>;

Strategy transposing_strips();
Strategy elementwise();
Strategy packed_products();
Strategy packed_pairs();
Strategy across_rows();
Strategy along_rows();

/// In the order in which they are asked.
std::span<const Strategy> strategies();

/// A strategy's `schedule`, made of its two halves.
template <auto Choose, auto Build>
Launch choose_and_build(const Work& work) {
    return Build(work, Choose(work));
}

}  // namespace gk::plan::cpu
