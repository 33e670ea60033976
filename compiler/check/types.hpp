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
/// What an untyped integer that a loop carries becomes on meeting this integer type: 64 bits, so
/// that a total does not wrap at the width of its terms.
Type count_type(const Type& met);
/// What an untyped number becomes where it meets no type.
Type settled_type(Context& cx, const Type& type);
/// A complex number stays, and a float of more than 8 bits. A wide integer becomes a yielding f64,
/// and any other a default f32.
Type float_type(Context& cx, const Type& type);

/// False for an untyped float that f32 may round, and for a default f32, which may be rounded.
bool fits_f32(const Context& cx, const Array& x);

/// Whether an untyped integer that does not fit is an error.
enum class Fit : std::uint8_t { check, wrap };

/// The implicit conversion to a promoted type. Halves are not rounded.
Array convert(Context& cx, const Array& x, const Type& type, Fit fit = Fit::check);
/// The language's cast, as gk itself makes one: an integer stays wide, and none becomes so.
Array cast(Context& cx, const Array& x, DType type);
/// The array of a type that a script has named, which makes an integer wide unless that script is
/// the library.
Array as_chosen(const Context& cx, Array x);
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
