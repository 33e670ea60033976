// Where in a script's text launches end, and what they store, on an H100.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tools/analysis/analysis.hpp"

namespace gk::tools {

struct LaunchHint {
    std::uint32_t offset = 0;  ///< the end of a statement
    std::string label;         ///< as in "launch 1 ends, stores 16 KB of f32"
    std::string details;       ///< for each launch: its schedule, its traffic, and why it ends
};

/// The hints from `begin` to `end`, in order. A kernel with all its annotations is planned for
/// examples of them, and any other for the first call by the top level whose sizes are known.
/// Throws `Interrupted` if it is asked to stop.
std::vector<LaunchHint> launch_hints(const Analysis& analysis, std::uint32_t begin,
                                     std::uint32_t end, const std::function<bool()>& should_stop);

}  // namespace gk::tools
