// Reductions, scans and scatters. A device may combine in any order, so floats get the radius that
// holds for every order, or the tighter one that the language promises.
#include <algorithm>
#include <array>
#include <cmath>

#include "tests/reference/evaluator.hpp"

namespace gk::reference {
namespace {

using ir::Combiner;
using ir::DType;
using ir::Op;
using ir::Scalar;

class Accumulator {
public:
    /// With `is_cascaded`, an f32 sum is held to the language's bound.
    Accumulator(Combiner combiner, DType type, bool is_cascaded)
        : combiner_(combiner),
          type_(type),
          is_cascaded_(is_cascaded && type == DType::f32),
          plain_{combiner == Combiner::sum       ? Scalar::of_int(0, type)
                 : combiner == Combiner::product ? Scalar::of_int(1, type)
                 : combiner == Combiner::minimum ? Scalar::highest(type)
                                                 : Scalar::lowest(type)} {}

    void add(const Element& x) {
        if (is_plain()) {
            constexpr std::array ops{Op::add, Op::multiply, Op::minimum, Op::maximum};
            const Op op = ops[static_cast<std::size_t>(combiner_)];
            const double radius = std::max(plain_.radius, x.radius);
            plain_ = apply(op, type_, std::array{Element{plain_.value}, Element{x.value}});
            plain_.radius = std::max(plain_.radius, radius);
            if (radius != anything && !std::isfinite(plain_.number())) plain_.radius = 0;
            return;
        }
        const long double value = x.number();
        ++count_;
        is_known_ = is_known_ && x.is_known();
        is_whole_ = is_whole_ && x.radius == 0 && value == std::floor(value);
        sum_ += value;
        radii_ += x.radius;
        product_ *= value;
        if (x.radius > 0) relative_ += x.radius / std::abs(value);
        if (!std::isfinite(value)) return;
        magnitude_ += std::abs(value);
        if (value != 0) (std::abs(value) > 1 ? growth_ : decay_) *= std::abs(value);
    }

    [[nodiscard]] Element result() const {
        if (is_plain()) return plain_;
        const bool adds = combiner_ == Combiner::sum;
        const long double value = adds ? sum_ : product_;
        const bool may_leave_range =
            adds ? magnitude_ > largest(type_)
                 : growth_ > largest(type_) || decay_ < smallest(type_) || relative_ > 0.1;
        if (!is_known_ || may_leave_range) return {{type_, 0}, anything};
        Element result{Scalar::of_float(static_cast<double>(value), type_)};
        if (!std::isfinite(value)) return result;
        const long double serial = count_ * epsilon(type_);
        const long double rounding = is_whole_ && (adds ? magnitude_ : growth_) < 0x1p24 ? 0
                                     : is_cascaded_ && adds
                                         ? 2e-7 * (1 + std::log2(count_)) + epsilon(type_)
                                         : serial;
        result.radius = static_cast<double>(adds ? radii_ + rounding * (magnitude_ + radii_)
                                                 : (2 * relative_ + rounding) * std::abs(value));
        // A sum's zero may have either sign.
        if (adds && value == 0) result.radius += smallest(type_);
        return result;
    }

private:
    [[nodiscard]] bool is_plain() const {
        return !is_float(type_) || (combiner_ != Combiner::sum && combiner_ != Combiner::product);
    }

    Combiner combiner_;
    DType type_;
    bool is_cascaded_;
    Element plain_;
    bool is_known_ = true;
    bool is_whole_ = true;
    long double count_ = 0, sum_ = 0, magnitude_ = 0, radii_ = 0;
    long double product_ = 1, growth_ = 1, decay_ = 1, relative_ = 0;
};

Element position_of_extreme(const std::vector<Element>& row, bool greatest) {
    const Element unknown{{DType::i64, 0}, anything};
    if (!std::ranges::all_of(row, &Element::is_known)) return unknown;
    const Op beats = greatest ? Op::greater : Op::less;
    std::size_t best = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (std::isnan(row[i].number())) return {Scalar::of_int(static_cast<std::int64_t>(i))};
        if (ir::evaluate(beats, DType::boolean, std::array{row[i].value, row[best].value}).bits !=
            0)
            best = i;
    }
    for (std::size_t i = 0; i < row.size(); ++i) {
        const double doubt = row[i].radius + row[best].radius;
        if (i != best && doubt > 0 && std::abs(row[i].number() - row[best].number()) <= doubt)
            return unknown;
    }
    return {Scalar::of_int(static_cast<std::int64_t>(best))};
}

Element deviation(const std::vector<Element>& row, DType type) {
    if (!std::ranges::all_of(row, &Element::is_known)) return {{type, 0}, anything};
    const auto count = static_cast<long double>(row.size());
    const long double first = row.empty() ? 0 : row[0].number();
    long double mean = 0;
    for (const Element& x : row) mean += (x.number() - first) / count;
    if (!std::isfinite(mean)) return {Scalar::of_float(std::nan(""), type)};
    long double squares = 0;
    long double doubt = 0;
    for (const Element& x : row) {
        squares += (x.number() - first - mean) * (x.number() - first - mean);
        // Elements may be measured from the first, and rounded there.
        const long double radius = x.radius + 4 * epsilon(type) * std::abs(x.number() - first);
        doubt += radius * radius;
    }
    if (squares * (count + 1) > largest(type)) return {{type, 0}, anything};
    const long double rounding = (type == DType::f32 ? 64 : count + 64) * epsilon(type) * squares;
    return {Scalar::of_float(static_cast<double>(squares), type),
            static_cast<double>(rounding + 2 * std::sqrt(squares * doubt) + doubt +
                                count * smallest(type))};
}

/// Turns positions within groups into those that a `group_reduce` gives.
void count_from_start(Tensor& positions, const std::vector<std::vector<Element>>& members,
                      const Destinations& destinations, Combiner combiner) {
    const Combiner extreme = combiner == Combiner::argmax ? Combiner::maximum : Combiner::minimum;
    for_each_index(positions.shape, [&](const Index& index) {
        const std::vector<Element>& row = members[positions.offset(index)];
        Scalar& position = positions.at(index).value;
        if (row.empty()) return;
        const Scalar best = row[position.as_int()].value;
        if (best != identity_of(extreme, best.dtype))
            position = Scalar::of_int(position.as_int() + (*destinations.offsets)[index[0]]);
    });
}

}  // namespace

bool restarts_at(const ir::FoldParts& parts, const std::vector<Tensor>& values,
                 const Index& index) {
    return parts.restarts && values[*parts.restarts].at(index).value.bits != 0;
}

Destinations::Destinations(const ir::FoldParts& parts, const std::vector<Tensor>& values)
    : shape(values[parts.arrays[0]].shape) {
    for (const std::int64_t axis : parts.axes) shape[axis] = 1;
    if (!parts.offsets) return;
    offsets.emplace();
    for (const Element& offset : values[*parts.offsets].elements) {
        require(offset.is_known(), "an offset is too close to call");
        offsets->push_back(offset.value.cast(DType::i64).as_int());
    }
    shape[0] = std::ssize(*offsets) - 1;
}

std::optional<Index> Destinations::of(Index index) const {
    if (!offsets) return index;
    index[0] = std::ranges::upper_bound(*offsets, index[0]) - offsets->begin() - 1;
    return index[0] >= 0 && index[0] < shape[0] ? std::optional(index) : std::nullopt;
}

Tensor fold(const ir::Node& node, const std::vector<Tensor>& values) {
    const ir::FoldParts parts(node);
    const Tensor& x = values[parts.arrays[0]];
    const Destinations destinations(parts, values);
    Tensor rows{destinations.shape};
    if (node.kind == ir::NodeKind::scan) {
        const Accumulator empty(parts.combiner, node.dtype, false);
        std::vector states(count(rows.shape), empty);
        return Tensor::make(x.shape, [&](const Index& index) {
            Accumulator& state = states[rows.offset(index)];
            if (restarts_at(parts, values, index)) state = empty;
            state.add(x.at(index));
            return state.result();
        });
    }
    std::vector<std::vector<Element>> members(count(rows.shape));
    for_each_index(x.shape, [&](const Index& index) {
        if (const std::optional<Index> place = destinations.of(index))
            members[rows.offset(*place)].push_back(x.at(index));
    });
    for (const std::vector<Element>& row : members) {
        if (parts.combiner == Combiner::deviation) {
            rows.elements.push_back(deviation(row, node.dtype));
        } else if (gives_position(parts.combiner)) {
            rows.elements.push_back(position_of_extreme(row, parts.combiner == Combiner::argmax));
        } else {
            Accumulator state(parts.combiner, node.dtype, true);
            for (const Element& element : row) state.add(element);
            rows.elements.push_back(state.result());
        }
    }
    if (destinations.offsets) {
        if (gives_position(parts.combiner))
            count_from_start(rows, members, destinations, parts.combiner);
        return rows;
    }
    for (std::size_t i = parts.axes.size(); i-- > 0;)
        rows.shape.erase(rows.shape.begin() + parts.axes[i]);
    return rows;
}

Tensor recurrence(const ir::Node& node, const std::vector<Tensor>& values) {
    const ir::FoldParts parts(node);
    const Tensor& a = values[parts.arrays[0]];
    const Tensor& b = values[parts.arrays[1]];
    const Tensor rows{Destinations(parts, values).shape};
    std::vector latest(count(rows.shape), Element{Scalar::of_int(0, node.dtype)});
    return Tensor::make(b.shape, [&](const Index& index) {
        Element& y = latest[rows.offset(index)];
        if (restarts_at(parts, values, index)) return y = b.at(index);
        const Element factor = apply(Op::cast, node.dtype, std::array{a.at(index)});
        const Element carried = apply(Op::multiply, node.dtype, std::array{factor, y});
        return y = apply(Op::add, node.dtype, std::array{carried, b.at(index)});
    });
}

Tensor scatter(const ir::Node& node, const std::vector<Tensor>& values) {
    const ir::ScatterParts parts(node);
    const Combiner combiner = parts.combiner;
    const Tensor& given = values[parts.values];
    const Index places = common_shape(tensors_of(parts.guard_and_positions, values));
    const Tensor target{places};
    require(common_shape(Tensors{&given, &target}) == places, "the values do not fit the index");
    Tensor result = values[parts.base];
    std::vector states(result.elements.size(), Accumulator(combiner, node.dtype, true));
    for (std::size_t i = 0; i < states.size() && combiner != Combiner::replace; ++i)
        states[i].add(result.elements[i]);
    Index place(result.shape.size());
    for_each_index(places, [&](const Index& index) {
        const auto known = [&](ir::NodeId operand) {
            require(values[operand].at(index).is_known(), "a scatter's place is too close to call");
            return values[operand].at(index).value.as_int();
        };
        if (known(parts.guard) == 0) return;
        for (std::size_t axis = 0; axis < place.size(); ++axis)
            place[axis] = known(parts.positions[axis]);
        if (combiner == Combiner::replace) {
            result.at(place) = given.at(index);
        } else {
            states[result.offset(place)].add(given.at(index));
        }
    });
    if (combiner != Combiner::replace)
        std::ranges::transform(states, result.elements.begin(), &Accumulator::result);
    return result;
}

}  // namespace gk::reference
