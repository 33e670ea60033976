// How types, constants, operations and arguments are written in generated code.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace gk::codegen {

using Names = std::vector<std::string>;
/// Files of compiler/codegen/headers.
using Headers = std::set<std::string_view>;

/// Exactly this value, in its type. The headers give the element types the names that scripts use.
std::string literal(ir::Scalar value);

/// An `apply` value, whose last operand has the type `from`. Notes the headers that the text needs.
std::string operation(const ir::Value& value, ir::DType from, const Names& operands,
                      Headers& headers);

/// `in0`, `out0`, `arg0` and so on, by order alone, so that equal kernels have equal text.
Names argument_names(std::span<const plan::Argument> arguments);

/// "a, b, c"
std::string comma_separated(const Names& items);

}  // namespace gk::codegen
