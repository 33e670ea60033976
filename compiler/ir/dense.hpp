// The layout of the arrays that gk makes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compiler/ir/tape.hpp"

namespace gk::ir {

/// The facts of a dense, row-major array.
inline InputFacts dense_facts(std::span<const std::int64_t> shape, std::uint64_t address = 0) {
    InputFacts facts{.address = address};
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
        facts.sizes[axis] = shape[axis];
        facts.strides[axis] = stride;
    }
    return facts;
}

}  // namespace gk::ir
