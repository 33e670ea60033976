// Index maps, element by element.
#include <algorithm>

#include "tests/reference/evaluator.hpp"

namespace gk::reference {
namespace {

using ir::NodeKind;

Index integers(std::span<const Tensor* const> scalars) {
    Index values;
    for (const Tensor* scalar : scalars) values.push_back(scalar->integer());
    return values;
}

/// The tensor whose element at each index is x's at the index as `move` changes it.
Tensor moved(const Tensor& x, const Index& shape, const std::function<void(Index&)>& move) {
    Index source;
    return Tensor::make(shape, [&](const Index& index) {
        move(source = index);
        return x.at(source);
    });
}

Tensor rearrange(const Tensor& x, const Index& axes) {
    Index shape;
    for (const std::int64_t axis : axes) shape.push_back(axis < 0 ? 1 : x.shape[axis]);
    Index source(x.shape.size());
    return Tensor::make(shape, [&](const Index& index) {
        for (std::size_t i = 0; i < axes.size(); ++i) {
            if (axes[i] >= 0) source[axes[i]] = index[i];
        }
        return x.at(source);
    });
}

Tensor concat(const Tensors& parts, std::int64_t axis) {
    Index shape = parts[0]->shape;
    shape[axis] = 0;
    for (const Tensor* part : parts) {
        Index expected = shape;
        expected[axis] = part->shape[axis];
        require(part->shape == expected, "parts do not join");
        shape[axis] += part->shape[axis];
    }
    return Tensor::make(shape, [&](Index index) {
        auto part = parts.begin();
        for (; index[axis] >= (*part)->shape[axis]; ++part) index[axis] -= (*part)->shape[axis];
        return (*part)->at(index);
    });
}

Tensor pad(const Tensors& operands, std::int64_t axis, ir::PadMode mode) {
    const Tensor& x = *operands[0];
    const std::int64_t size = x.shape[axis];
    Index shape = x.shape;
    shape[axis] += operands[1]->integer() + operands[2]->integer();
    return Tensor::make(shape, [&](Index index) {
        std::int64_t& i = index[axis] -= operands[1]->integer();
        while (i < 0 || i >= size) {
            if (mode == ir::PadMode::constant) return operands[3]->elements[0];
            if (mode == ir::PadMode::edge || size == 1) {
                i = std::clamp<std::int64_t>(i, 0, size - 1);
            } else if (mode == ir::PadMode::wrap) {
                i += i < 0 ? size : -size;
            } else {
                i = i < 0 ? -i : 2 * (size - 1) - i;
            }
        }
        return x.at(index);
    });
}

Tensor gather(const Tensor& x, std::span<const Tensor* const> positions, ir::DType type) {
    Index source(positions.size());
    return Tensor::make(common_shape(positions), [&](const Index& index) -> Element {
        for (std::size_t axis = 0; axis < source.size(); ++axis) {
            const Element& position = positions[axis]->at(index);
            if (!position.is_known() || x.elements.empty()) return {{type, 0}, anything};
            source[axis] = position.value.as_int();
        }
        return x.at(source);
    });
}

Tensor update(Tensor base, const Tensor& value, const Index& ranges) {
    Tensor part;
    for (std::size_t i = 2; i < ranges.size(); i += 3) part.shape.push_back(ranges[i]);
    require(common_shape(Tensors{&part, &value}) == part.shape, "a value does not fit its place");
    Index place(part.shape.size());
    for_each_index(part.shape, [&](const Index& index) {
        for (std::size_t axis = 0; axis < place.size(); ++axis)
            place[axis] = ranges[3 * axis] + index[axis] * ranges[3 * axis + 1];
        base.at(place) = value.at(index);
    });
    return base;
}

}  // namespace

Tensor view(const ir::Node& node, const Tensors& operands) {
    const Tensor& x = *operands[0];
    const auto rest = std::span(operands).subspan(1);
    const std::int64_t axis = node.attributes.empty() ? 0 : node.attributes[0];
    Index shape = x.shape;
    switch (node.kind) {
        case NodeKind::rearrange: return rearrange(x, node.attributes);
        case NodeKind::broadcast: {
            const Tensor target{integers(rest)};
            require(common_shape(Tensors{&x, &target}) == target.shape,
                    "a shape does not broadcast");
            return moved(x, target.shape, [](Index&) {});
        }
        case NodeKind::reshape: return {integers(rest), x.elements};
        case NodeKind::slice:
            shape[axis] = rest[2]->integer();
            return moved(x, shape, [&](Index& i) {
                i[axis] = rest[0]->integer() + i[axis] * rest[1]->integer();
            });
        case NodeKind::concat: return concat(operands, axis);
        case NodeKind::pad:
            return pad(operands, axis, static_cast<ir::PadMode>(node.attributes[1]));
        case NodeKind::windows:
            shape.push_back(rest[0]->integer());
            shape[axis] -= shape.back() - 1;
            return moved(x, shape, [&](Index& i) {
                i[axis] += i.back();
                i.pop_back();
            });
        case NodeKind::gather: return gather(x, rest, node.dtype);
        default: return update(x, *operands[1], integers(rest.subspan(1)));
    }
}

}  // namespace gk::reference
