// Values to and from users' files. Both functions throw a script error, which stands at `blame`.
#pragma once

#include "compiler/check/check.hpp"
#include "runtime/session/value.hpp"

namespace gk::runtime {

/// An array or a record. On the way to a GPU, the host holds at most one of its arrays.
Value load_value(Executor& executor, const std::string& path, const check::FilePart& part,
                 const dsl::Span& blame);

/// Writes one array or record without a name, or any values with names. An item within an item
/// gets both their names, with a dot between.
void save_values(Executor& executor, const std::string& path, const NamedValues& values,
                 const dsl::Span& blame);

}  // namespace gk::runtime
