// Lists, and the arguments that are made of them: shapes and axes.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// The list of these scalars, or the one scalar if the shape is empty.
Array list_of(Context& cx, Elements elements, const Type& type);
bool is_host_list(const Context& cx, const Array& x);

/// The parts in their common type, which is settled.
std::vector<Array> in_common_type(Context& cx, std::vector<Array> parts);
/// `[a, b, c]`, stacked along `axis`.
Array stack(Context& cx, const std::vector<Array>& parts, int axis = 0);

/// The items of a tuple, or of a list along its first axis. Anything else is one item.
std::vector<Value> unpack(Context& cx, const Value& value);

/// An integer scalar as an i64 on the host. `role` is as in "a size".
NodeId integer_argument(Context& cx, const Value& value, std::string_view role);
/// An integer or a list of them.
Nodes integers_argument(Context& cx, const Value& value, std::string_view role);
/// Sizes, required not to be negative.
Nodes shape_argument(Context& cx, const Value& value);
bool flag_argument(Context& cx, const Value& value, std::string_view name);
/// A constant axis of `rank`, counted from the front.
int axis_argument(Context& cx, const Value& value, int rank);
/// One axis or several different ones, in the order given; `None` is all of them.
ir::Attributes axes_argument(Context& cx, const Value& value, int rank);

}  // namespace gk::check
