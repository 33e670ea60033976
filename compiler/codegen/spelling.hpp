// How constants and operations are written in generated code.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op.hpp"

namespace gk::codegen {

using Names = std::vector<std::string>;
/// Files of compiler/codegen/headers.
using Headers = std::set<std::string_view>;

/// Exactly this value, in its type. The headers give the element types the names that scripts use.
std::string literal(ir::Scalar value);

struct Operation {
    ir::Op op = ir::Op::cast;
    ir::MathMode math = ir::MathMode::standard;
    ir::DType from = ir::DType::f32;  ///< the type of its last operand
    ir::DType dtype = ir::DType::f32;
};

/// The operands bind as tightly as names. Notes the headers that the text needs.
std::string operation(const Operation& value, const Names& operands, Headers& headers);

/// "a, b, c"
std::string comma_separated(const Names& items);

}  // namespace gk::codegen
