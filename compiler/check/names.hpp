// What a name stands for where it is used.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// A bare name: a variable first, then a constant, a definition or a built-in.
Value read_name(Context& cx, const std::string& name);
/// A called name: a fn or type that a variable holds, then a definition, then a built-in.
Value read_callee(Context& cx, const std::string& name);

}  // namespace gk::check
