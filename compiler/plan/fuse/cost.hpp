// The model by which fusion weighs storing an array against computing it again. Its unit is one
// instruction for one element, and bytes are priced in that unit.
#pragma once

#include <cstdint>

#include "compiler/ir/node.hpp"
#include "compiler/ir/tracer.hpp"

namespace gk::plan {

/// Derived: an H100 issues 30 trillion instructions a second, and moves 3 trillion bytes.
inline constexpr int byte_cost = 10;
/// Of storing an element and loading it again. Derived: 8 bytes, of which the cache saves some.
inline constexpr int round_trip_cost = 48;
/// Guesses, for work whose length the graph does not show.
inline constexpr int fold_cost = 100;
inline constexpr int loop_cost = 400;
/// Below this many elements, a launch costs more than any repeated work.
inline constexpr std::int64_t launch_elements = 1 << 14;

/// Of one element, without its operands'.
int cost_of(const ir::Node& node);

/// Whether elements of that cost are better made once and loaded, than made for each use.
template <typename Count>
auto pays_to_store(Count elements, Count uses, int cost) {
    return uses * cost > elements * (cost + round_trip_cost);
}

}  // namespace gk::plan
