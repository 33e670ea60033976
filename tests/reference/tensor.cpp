#include "tests/reference/tensor.hpp"

#include <algorithm>

namespace gk::reference {
namespace {

constexpr std::int64_t max_elements = 1 << 22;

}  // namespace

void require(bool condition, const char* what) {
    if (!condition) throw NoAnswer(what);
}

std::int64_t count(const Index& shape) {
    std::int64_t elements = 1;
    for (const std::int64_t size : shape) {
        require(size <= max_elements && elements * size <= max_elements, "an array is too large");
        elements *= size;
    }
    return elements;
}

void for_each_index(const Index& shape, const std::function<void(const Index&)>& visit) {
    Index index(shape.size());
    for (std::int64_t left = count(shape); left > 0; --left) {
        visit(index);
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            if (++index[axis] < shape[axis]) break;
            index[axis] = 0;
        }
    }
}

Tensor Tensor::make(const Index& shape, const std::function<Element(const Index&)>& element) {
    Tensor tensor{shape};
    tensor.elements.reserve(count(shape));
    for_each_index(shape, [&](const Index& index) { tensor.elements.push_back(element(index)); });
    return tensor;
}

std::size_t Tensor::offset(const Index& index) const {
    auto coordinate = index.end() - std::ssize(shape);
    std::int64_t place = 0;
    for (const std::int64_t size : shape) {
        place = place * size + (size == 1 ? 0 : *coordinate);
        ++coordinate;
    }
    return place;
}

std::int64_t Tensor::integer() const {
    require(elements[0].is_known(), "a size or a condition is too close to call");
    return elements[0].value.as_int();
}

Index common_shape(std::span<const Tensor* const> tensors) {
    Index common;
    for (const Tensor* tensor : tensors) {
        if (tensor->shape.size() > common.size())
            common.insert(common.begin(), tensor->shape.size() - common.size(), 1);
        auto size = common.end() - std::ssize(tensor->shape);
        for (const std::int64_t own : tensor->shape) {
            require(own == 1 || *size == 1 || own == *size, "shapes do not broadcast");
            if (own != 1) *size = own;
            ++size;
        }
    }
    return common;
}

}  // namespace gk::reference
