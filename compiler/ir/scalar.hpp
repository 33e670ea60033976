// One real element on the host: a literal, a size, or a launch argument. A complex one takes two.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/ir/dtype.hpp"

namespace gk::ir {

struct Scalar {
    DType dtype = DType::i64;
    /// Integers are extended to 64 bits by their signedness, and floats keep their own encoding in
    /// the low bits. So the first `size_of(dtype)` bytes are the element as it lies in memory.
    std::uint64_t bits = 0;

    /// The value converted to `dtype` as the language's casts do.
    static Scalar of_int(std::int64_t value, DType dtype = DType::i64);
    static Scalar of_float(double value, DType dtype = DType::f64);
    static Scalar of_bool(bool value) { return {DType::boolean, value ? 1U : 0U}; }
    static Scalar read(const void* element, DType dtype);
    /// The least and greatest values of a type; infinities for the floats that have them.
    static Scalar lowest(DType dtype);
    static Scalar highest(DType dtype);

    /// For `bool` and integers.
    [[nodiscard]] std::int64_t as_int() const { return static_cast<std::int64_t>(bits); }
    [[nodiscard]] double as_float() const;
    [[nodiscard]] Scalar cast(DType to) const;

    bool operator==(const Scalar&) const = default;
};

/// As `print` shows it: floats in the fewest digits that read back the same in their type.
std::string to_string(Scalar value);
/// The same of a complex number's parts: 1.5-2.0j.
std::string to_string(Scalar real, Scalar imaginary);

}  // namespace gk::ir
