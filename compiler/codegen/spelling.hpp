// How types, constants, operations and arguments are written in generated code.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/plan/plan.hpp"

namespace gk::codegen {

/// The device headers give the element types the names that scripts use.
inline std::string_view type_name(ir::DType type) { return ir::name_of(type); }

/// Exactly this value, in its type.
std::string literal(ir::Scalar value);

/// An `apply` value, whose first operand has the type `operand_type`.
std::string operation(const ir::Value& value, ir::DType operand_type,
                      std::span<const std::string> operands);

/// `in0`, `out0`, `arg0` and so on, by order alone, so that equal kernels have equal text.
std::vector<std::string> argument_names(std::span<const plan::Argument> arguments);

/// "a, b, c"
std::string comma_separated(std::span<const std::string> items);

}  // namespace gk::codegen
