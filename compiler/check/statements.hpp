// The statements of a definition, and assignments anywhere.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Returns whether control can pass its end. Other ways out are noted in the frame.
bool execute(Context& cx, const dsl::Block& block);

void assign(Context& cx, const dsl::Assign& assignment);
/// The value as that name would hold it: with marks, if a gradient is taken by the name.
Value as_bound(Context& cx, const std::string& name, const Value& value);
void bind_name(Context& cx, const std::string& name, const Value& value);

/// The condition of an `if` or a `while`: a `bool` scalar.
NodeId evaluate_condition(Context& cx, const dsl::Expr& condition);

}  // namespace gk::check
