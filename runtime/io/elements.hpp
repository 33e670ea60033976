// Puts a file's elements into an array of the type that the user asked for.
#pragma once

#include "compiler/ir/scalar.hpp"
#include "runtime/io/io.hpp"

namespace gk::io {

/// The value in that real type, if it is the same there, or only rounded to a finite float.
std::optional<ir::Scalar> converted(ir::Scalar value, ir::DType type);

class ArrayFiller {
public:
    /// Allocates the array, which has the file's type unless another is wanted.
    ArrayFiller(ir::DType in_file, std::optional<ir::DType> wanted,
                std::span<const std::int64_t> shape, const Allocator& allocate)
        : in_file_(in_file), type_(wanted.value_or(in_file)), data_(allocate(type_, shape)) {}

    [[nodiscard]] bool converts() const { return type_ != in_file_; }
    [[nodiscard]] std::byte* data() const { return data_; }

    /// Stores elements of the file's type at `first`, `first + stride` and so on.
    void put(std::span<const std::byte> elements, std::int64_t first, std::int64_t stride) const;

private:
    void convert(const std::byte* from, std::byte* to) const;

    ir::DType in_file_;
    ir::DType type_;
    std::byte* data_;
};

}  // namespace gk::io
