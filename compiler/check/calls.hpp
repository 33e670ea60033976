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

/// In a script's fn, fails if a function of whole arrays gets a scalar as its first parameter, `x`.
/// Its author most likely meant the array that the fn is mapped over.
void refuse_single_element(const Context& cx, std::string_view callee, std::string_view parameter,
                           const Value& given);

Value evaluate_call(Context& cx, const dsl::Call& written);
/// `callee` is a function or an element type.
Value call(Context& cx, const Value& callee, const std::vector<Argument>& arguments);

}  // namespace gk::check
