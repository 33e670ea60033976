// The element types, and the one table of what is known about each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gk::ir {

/// The C API's `gk_dtype` has the same numbers, so a new type goes last. The order means nothing.
enum class DType : std::uint8_t {
    boolean,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
    f16,
    bf16,
    f32,
    f64,
    f8e4m3,
    f8e5m2,
    c64,
    c128
};

/// Where two families meet, the result has the later one.
enum class Family : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, complex };

struct DTypeTraits {
    DType dtype;
    std::string_view name;  ///< the spelling in scripts
    Family family;
    int bytes;
    DType working;  ///< the type that arithmetic on it is done in
};

inline constexpr auto dtype_traits = std::to_array<DTypeTraits>({
    {DType::boolean, "bool", Family::boolean, 1, DType::boolean},
    {DType::i8, "i8", Family::signed_integer, 1, DType::i8},
    {DType::i16, "i16", Family::signed_integer, 2, DType::i16},
    {DType::i32, "i32", Family::signed_integer, 4, DType::i32},
    {DType::i64, "i64", Family::signed_integer, 8, DType::i64},
    {DType::u8, "u8", Family::unsigned_integer, 1, DType::u8},
    {DType::u16, "u16", Family::unsigned_integer, 2, DType::u16},
    {DType::u32, "u32", Family::unsigned_integer, 4, DType::u32},
    {DType::u64, "u64", Family::unsigned_integer, 8, DType::u64},
    {DType::f16, "f16", Family::floating, 2, DType::f32},
    {DType::bf16, "bf16", Family::floating, 2, DType::f32},
    {DType::f32, "f32", Family::floating, 4, DType::f32},
    {DType::f64, "f64", Family::floating, 8, DType::f64},
    {DType::f8e4m3, "f8e4m3", Family::floating, 1, DType::f32},
    {DType::f8e5m2, "f8e5m2", Family::floating, 1, DType::f32},
    {DType::c64, "c64", Family::complex, 8, DType::c64},
    {DType::c128, "c128", Family::complex, 16, DType::c128},
});

inline constexpr int dtype_count = dtype_traits.size();
inline constexpr int max_rank = 8;

constexpr const DTypeTraits& traits(DType type) {
    return dtype_traits[static_cast<std::size_t>(type)];
}

constexpr std::string_view name_of(DType type) { return traits(type).name; }
std::optional<DType> dtype_named(std::string_view name);

/// Bytes per element.
constexpr int size_of(DType type) { return traits(type).bytes; }
constexpr DType working_type(DType type) { return traits(type).working; }

constexpr bool is_signed(DType type) { return traits(type).family == Family::signed_integer; }
constexpr bool is_unsigned(DType type) { return traits(type).family == Family::unsigned_integer; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return traits(type).family == Family::floating; }
/// A float of 16 or 8 bits. It is only stored: work on it is done in a wider one.
constexpr bool is_half(DType type) { return working_type(type) != type; }
constexpr bool is_eight_bit_float(DType type) { return is_float(type) && size_of(type) == 1; }

/// A complex number is two *parts*, the real one and then the imaginary. Any other is one.
constexpr bool is_complex(DType type) { return traits(type).family == Family::complex; }
constexpr int part_count(DType type) { return is_complex(type) ? 2 : 1; }
constexpr DType part_type(DType type) {
    return type == DType::c64 ? DType::f32 : type == DType::c128 ? DType::f64 : type;
}
/// The complex type that holds a float's values.
constexpr DType complex_type(DType type) {
    return part_type(type) == DType::f64 ? DType::c128 : DType::c64;
}
/// A float or a complex number.
constexpr bool is_inexact(DType type) { return is_float(type) || is_complex(type); }

}  // namespace gk::ir
