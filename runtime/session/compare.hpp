// What `assert_equal` and `assert_close` compare.
#pragma once

#include <optional>

#include "runtime/session/value.hpp"

namespace gk::runtime {

struct Tolerance {
    double relative = 0;
    double absolute = 0;
};

/// Says where `a` first differs from `b`, if it does. Numbers are compared whatever their types.
std::optional<std::string> first_difference(Executor& executor, const Value& a, const Value& b,
                                            Tolerance tolerance);

}  // namespace gk::runtime
