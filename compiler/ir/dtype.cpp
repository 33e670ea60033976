#include "compiler/ir/dtype.hpp"

#include <array>

namespace gk::ir {
namespace {

struct DTypeInfo {
    std::string_view name;
    int bytes;
};

constexpr std::array<DTypeInfo, dtype_count> dtypes{{
    {"bool", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
}};

}  // namespace

std::string_view name_of(DType type) { return dtypes[static_cast<std::size_t>(type)].name; }

std::optional<DType> dtype_named(std::string_view name) {
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
        if (dtypes[i].name == name) return static_cast<DType>(i);
    }
    return std::nullopt;
}

int size_of(DType type) { return dtypes[static_cast<std::size_t>(type)].bytes; }

}  // namespace gk::ir
