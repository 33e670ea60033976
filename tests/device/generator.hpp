// Seeded random programs over the whole language.
#pragma once

#include "tests/device/trial.hpp"

namespace gk::test {

inline constexpr int programs_per_trial = 4;

/// Well-typed programs over shared inputs, none of which has more than about `most_elements`.
Trial random_trial(std::uint64_t seed, std::int64_t most_elements);

/// One program over a few f64, with no rounding to narrower floats.
Trial random_differentiable_trial(std::uint64_t seed);

/// Sizes near the trial's own, for which its plans may hold.
std::vector<Index> nearby_sizes(const Trial& trial);

}  // namespace gk::test
