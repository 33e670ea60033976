// The 13 element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gk::ir {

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
    f64
};

inline constexpr int dtype_count = 13;
inline constexpr int max_rank = 8;

/// The spelling in scripts: "bool", "i8", ...
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);

/// Bytes per element.
int size_of(DType type);

constexpr bool is_signed(DType type) { return type >= DType::i8 && type <= DType::i64; }
constexpr bool is_unsigned(DType type) { return type >= DType::u8 && type <= DType::u64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return type >= DType::f16; }
constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }

}  // namespace gk::ir
