// Values as `print` shows them.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/session/value.hpp"

namespace gk::runtime {

/// Reads from the device only the elements that it shows. A row that is longer than `width`
/// characters is wrapped between its numbers.
std::string format_value(Executor& executor, const Value& value, std::size_t width = SIZE_MAX);

}  // namespace gk::runtime
