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

Tensor rearrange(const Tensor& x, ir::AxisSpan axes) {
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

Tensor pad(const ir::PadParts& parts, const std::vector<Tensor>& values) {
    const Tensor& x = values[parts.source];
    const int axis = parts.axis;
    const ir::PadMode mode = parts.mode;
    const std::int64_t size = x.shape[axis];
    Index shape = x.shape;
    shape[axis] += values[parts.before].integer() + values[parts.after].integer();
    return Tensor::make(shape, [&](Index index) {
        std::int64_t& i = index[axis] -= values[parts.before].integer();
        while (i < 0 || i >= size) {
            if (parts.filler) return values[*parts.filler].elements[0];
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

Tensor update(const ir::UpdateParts& parts, const std::vector<Tensor>& values) {
    Tensor base = values[parts.base];
    const Tensor& value = values[parts.value];
    Tensor part;
    for (const ir::Range& range : parts.ranges) part.shape.push_back(values[range.count].integer());
    require(common_shape(Tensors{&part, &value}) == part.shape, "a value does not fit its place");
    Index place(part.shape.size());
    for_each_index(part.shape, [&](const Index& index) {
        for (std::size_t axis = 0; axis < place.size(); ++axis) {
            const ir::Range& range = parts.ranges[axis];
            place[axis] =
                values[range.start].integer() + index[axis] * values[range.step].integer();
        }
        base.at(place) = value.at(index);
    });
    return base;
}

Tensor broadcast(const Tensor& x, const Index& shape) {
    const Tensor target{shape};
    require(common_shape(Tensors{&x, &target}) == shape, "a shape does not broadcast");
    return moved(x, shape, [](Index&) {});
}

Tensor slice(const ir::SliceParts& parts, const std::vector<Tensor>& values) {
    const ir::Range& range = parts.range;
    Index shape = values[parts.source].shape;
    shape[parts.axis] = values[range.count].integer();
    return moved(values[parts.source], shape, [&](Index& i) {
        i[parts.axis] =
            values[range.start].integer() + i[parts.axis] * values[range.step].integer();
    });
}

Tensor windows(const ir::WindowsParts& parts, const std::vector<Tensor>& values) {
    Index shape = values[parts.source].shape;
    shape.push_back(values[parts.length].integer());
    shape[parts.axis] -= shape.back() - 1;
    return moved(values[parts.source], shape, [&](Index& i) {
        i[parts.axis] += i.back();
        i.pop_back();
    });
}

}  // namespace

Tensor index_map(const ir::Node& node, const std::vector<Tensor>& values) {
    const auto source = [&]() -> const Tensor& { return values[source_of(node)]; };
    const auto sizes = [&] { return integers(tensors_of(sizes_of(node), values)); };
    switch (node.kind) {
        case NodeKind::rearrange: return rearrange(source(), ir::RearrangeParts(node).axes);
        case NodeKind::broadcast: return broadcast(source(), sizes());
        case NodeKind::reshape: return {sizes(), source().elements};
        case NodeKind::slice: return slice(ir::SliceParts(node), values);
        case NodeKind::concat:
            return concat(tensors_of(node.operands, values), ir::ConcatParts(node).axis);
        case NodeKind::pad: return pad(ir::PadParts(node), values);
        case NodeKind::windows: return windows(ir::WindowsParts(node), values);
        case NodeKind::gather:
            return gather(source(), tensors_of(ir::GatherParts(node).positions, values),
                          node.dtype);
        case NodeKind::update: return update(ir::UpdateParts(node), values);
        case NodeKind::input:
        case NodeKind::constant:
        case NodeKind::table:
        case NodeKind::opaque:
        case NodeKind::dim:
        case NodeKind::iota:
        case NodeKind::elementwise:
        case NodeKind::stretch:
        case NodeKind::position:
        case NodeKind::reduce:
        case NodeKind::scan:
        case NodeKind::group_reduce:
        case NodeKind::scatter:
        case NodeKind::sort:
        case NodeKind::fourier:
        case NodeKind::variable:
        case NodeKind::loop:
        case NodeKind::result:
        case NodeKind::require:
        case NodeKind::print:
        case NodeKind::assertion:
        case NodeKind::mark:
        case NodeKind::stop_gradient:
        case NodeKind::gradient: break;
    }
    unexpected(node);
}

}  // namespace gk::reference
