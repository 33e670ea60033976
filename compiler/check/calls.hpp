// Calls: of element types, built-ins and definitions, which are inlined.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

struct Argument {
    std::string name;  ///< empty for one by position
    Value value;
    const dsl::Expr* written = nullptr;
};

struct Parameter {
    std::string_view name;
    bool optional = false;
    bool name_only = false;
};

/// The argument for each parameter, or null for an optional one that was left out.
std::vector<const Argument*> match_arguments(Context& cx, std::string_view callee,
                                             std::span<const Parameter> parameters,
                                             std::span<const Argument> arguments);

Value evaluate_call(Context& cx, const dsl::Call& written);
/// `callee` is a function or an element type.
Value call(Context& cx, const Value& callee, const std::vector<Argument>& arguments);

}  // namespace gk::check
