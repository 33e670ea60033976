// Python's format specs, as the fields of an f-string take them:
// [[fill]align][sign][z][#][0][width][grouping][.precision][type]
#pragma once

#include <string>

#include "runtime/session/value.hpp"

namespace gk::runtime {

/// Without a spec, any value is shown as `print` shows it. A spec is for strings and scalars, and
/// one that is wrong for the value is a script error at `blame`.
std::string format_field(Executor& executor, const Value& value, const std::string& spec,
                         const dsl::Span& blame);

}  // namespace gk::runtime
