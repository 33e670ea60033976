// How values leave a program.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Adds the value's arrays to the program's results. With Use::bind, a scalar stays a constant only
/// if `is_constant_name`.
Description export_value(Context& cx, const Value& value, Use use, bool is_constant_name = false);

/// The value as a later statement would find it, had it left the program under a name.
Value as_exported(Context& cx, const Value& value);

}  // namespace gk::check
