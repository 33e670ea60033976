// The reference evaluator's arrays: every one is stored, in row-major order.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <vector>

#include "tests/reference/element.hpp"

namespace gk::reference {

using Index = std::vector<std::int64_t>;

/// The program has no answer to compare with: it is wrong for these arguments, too large, or
/// branches on floats too close to call.
struct NoAnswer : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Tensor {
    Index shape;
    std::vector<Element> elements;   ///< of a complex array, the real parts
    std::vector<Element> imaginary;  ///< of a complex array alone

    static Tensor of(ir::Scalar value) { return {{}, {{value}}}; }
    static Tensor make(const Index& shape, const std::function<Element(const Index&)>& element);

    /// The element at an index of a shape that this broadcasts to.
    [[nodiscard]] const Element& at(const Index& index) const { return elements[offset(index)]; }
    Element& at(const Index& index) { return elements[offset(index)]; }
    [[nodiscard]] std::size_t offset(const Index& index) const;
    [[nodiscard]] Tensor part(int which) const {
        return {shape, which == 0 ? elements : imaginary};
    }
    /// Of a scalar.
    [[nodiscard]] std::int64_t integer() const;
};

using Tensors = std::vector<const Tensor*>;

std::int64_t count(const Index& shape);
void for_each_index(const Index& shape, const std::function<void(const Index&)>& visit);
/// The shape that all broadcast to.
Index common_shape(std::span<const Tensor* const> tensors);
void require(bool condition, const char* what);

}  // namespace gk::reference
