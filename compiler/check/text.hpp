// Strings that the top level makes. A program holds none, so they are made while it is checked.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

std::string formatted(Context& cx, const dsl::FormatString& format);

/// `a + b`, of which at least one is a string.
std::string joined_strings(Context& cx, const Value& a, const Value& b);

}  // namespace gk::check
