// The types in which values are assigned or scattered into an array.
#pragma once

#include <functional>

#include "compiler/check/context.hpp"

namespace gk::check {

/// `value` in an array's type, for storing into it: into integers, only from a type that fits.
Array convert_for_storing(Context& cx, const Array& value, const Type& target);

/// Makes the node of `base` with `value` stored into it. Both have the same type.
using Store = std::function<NodeId(const Array& base, const Array& value)>;

/// What `store` makes of the two. An array that was given no type first widens to hold the value.
Array store_into(Context& cx, const Array& base, const Array& value, const Store& store);

}  // namespace gk::check
