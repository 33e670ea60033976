// A `print` within a kernel or a fn, as the runtime does it: from slots, after a segment.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gk::ir {

/// Writes a line for each true element of the guard. A guard that has axes has the values' shape,
/// and each line shows one element of them. Otherwise the one line shows the whole values.
struct Print {
    std::uint32_t guard = 0;
    std::vector<std::uint32_t> values;
    std::vector<std::string> texts;  ///< before each value, and after the last
};

}  // namespace gk::ir
