// The type rules of complex numbers, and their elementwise functions.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// The type of each part, with the whole's origin. A real type stays as it is.
Type part_type(Type type);
/// The complex type whose parts are these numbers as floats.
Type complex_type(Context& cx, const Type& parts);

Array make_complex(Context& cx, const Array& real, const Array& imaginary);
/// Part 0 or 1 of a complex array.
Array part_of(Context& cx, const Array& z, int which);

bool has_complex(std::span<const Array> operands);
/// As `elementwise`, where some operand is complex.
Array complex_elementwise(Context& cx, Op op, std::vector<Array> operands);

}  // namespace gk::check
