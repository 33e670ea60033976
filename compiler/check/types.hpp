// Promotion, untyped numbers, and the conversions between element types.
#pragma once

#include <span>

#include "compiler/check/context.hpp"

namespace gk::check {

/// Fails unless the value is a number or an array. `role` is as in "an index".
Array as_array(Context& cx, const Value& value, std::string_view role = "an operand");
/// A `bool` array, for a condition or a logical operator.
Array as_condition(Context& cx, const Value& value, std::string_view role);

/// The type in which two meet. It is untyped only if both are.
Type promote(Context& cx, const Type& a, const Type& b);
Type promote(Context& cx, std::span<const Array> operands);
/// What an untyped number becomes where it meets no type.
Type settled_type(Context& cx, const Type& type);
/// f32 for anything but floats.
Type float_type(Context& cx, const Type& type);

/// Whether an untyped integer that does not fit is an error.
enum class Fit : std::uint8_t { check, wrap };

/// The implicit conversion to a promoted type. Halves are not rounded.
Array convert(Context& cx, const Array& x, const Type& type, Fit fit = Fit::check);
/// The language's cast.
Array cast(Context& cx, const Array& x, DType type);
Array settle(Context& cx, const Array& x);
/// As a name holds it: of untyped arrays only lists stay untyped.
Value as_named(Context& cx, const Value& value);
/// Rounds the f32 work on a half to that half.
Array round_half(Context& cx, const Array& x);
/// A node of exactly the array's type, as it is stored.
NodeId stored(Context& cx, const Array& x);

/// The integer as a number without a limit of 64 bits.
__int128 exact_value(Scalar integer);
bool fits(__int128 value, DType type);

}  // namespace gk::check
