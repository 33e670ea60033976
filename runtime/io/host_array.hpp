// An array in the host's memory, as files are read into and written from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/dtype.hpp"

namespace gk::io {

struct HostArray {
    ir::DType dtype = ir::DType::f32;
    std::vector<std::int64_t> shape;
    /// The elements in row-major order and the host's byte order. A `bool` is one byte, 0 or 1.
    std::vector<std::byte> bytes;

    bool operator==(const HostArray&) const = default;
};

/// The same, of elements that lie elsewhere.
struct ArrayView {
    ir::DType dtype = ir::DType::f32;
    std::vector<std::int64_t> shape;
    std::span<const std::byte> bytes;

    static ArrayView of(const HostArray& array) { return {array.dtype, array.shape, array.bytes}; }
};

struct NamedArray {
    /// The archive member or the column to be written; empty for the `x` of `save(path, x)`.
    std::string name;
    ArrayView array;
    /// Of a column of text: the strings that the array's integers are positions in.
    std::optional<std::vector<std::string>> strings;
    /// Whether a table gets `true` and `false` for a `bool`, and not 1 and 0.
    bool spells_bools = false;
};

}  // namespace gk::io
