// Values as `print` shows them.
#pragma once

#include "runtime/session/value.hpp"

namespace gk::runtime {

/// Reads from the device only the elements that it shows.
std::string format_value(Executor& executor, const Value& value);

}  // namespace gk::runtime
