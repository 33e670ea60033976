#include "compiler/ir/copier.hpp"

#include <algorithm>
#include <iterator>

#include "support/setting.hpp"

namespace gk::ir {

void Copier::replace(std::span<const Axis> axes, const Index& coordinates) {
    for (std::size_t i = 0; i < axes.size(); ++i)
        coordinates_.add(axes[i].id, to_.value(coordinates[i]));
}

void Copier::replace(std::span<const ValueId> originals, std::span<const ValueId> copies) {
    for (std::size_t i = 0; i < originals.size(); ++i) copies_.add(originals[i], copies[i]);
}

Index Copier::copy_axes(std::span<const Axis> axes, std::vector<Axis>& copies) {
    Index point;
    for (const Axis& axis : axes)
        point.push_back(to_.coordinate(copies.emplace_back(to_.new_axis(to_.extent(axis)))));
    replace(axes, point);
    return point;
}

Index Copier::copy_axes() {
    Index point = copy_axes(from_.parallel, to_.kernel.parallel);
    std::ranges::copy(copy_axes(from_.inner, to_.kernel.inner), std::back_inserter(point));
    return point;
}

void Copier::copy_sinks() {
    for (const Sink& sink : from_.sinks) to_.kernel.sinks.push_back((*this)(sink));
}

void Copier::replace_folded(std::size_t fold, Values state) { folded_[fold] = std::move(state); }

ValueId Copier::rebuild(ValueId original) {
    const Setting at(to_.site, from_.site_of(original));
    Value value = from_.values[original];
    if (value.kind == ValueKind::folded) {
        const std::size_t fold = fold_index(value);
        if (!folded_.contains(fold)) replace_folded(fold, to_.add_fold((*this)(from_.folds[fold])));
        return folded_.at(fold)[fold_part(value)];
    }
    for (ValueId& operand : value.operands) operand = copies_.find(operand).value();
    if (const std::optional<ValueId> special = hook_ ? hook_(original, value) : std::nullopt)
        return *special;

    const Values& operands = value.operands;
    switch (value.kind) {
        case ValueKind::axis:
            if (const auto coordinate = coordinates_.find(value.immediate)) return *coordinate;
            return to_.add(std::move(value));
        case ValueKind::affine: return to_.value(to_.sum_of(operands));
        case ValueKind::confined:
            return to_.value(to_.confined(to_.affine(operands[0]), to_.affine(operands[1]).offset,
                                          static_cast<Confinement>(value.immediate)));
        case ValueKind::apply:
            if (value.op == Op::quotient)
                return to_.value(
                    to_.quotient(to_.affine(operands[0]), to_.affine(operands[1]).offset));
            return to_.apply(value.op, value.dtype, std::move(value.operands), value.math);
        default: return to_.add(std::move(value));
    }
}

ValueId Copier::operator()(ValueId original) {
    if (const auto known = copies_.find(original)) return *known;
    // A chain of values may be far longer than the stack is deep.
    const std::size_t of_callers = pending_.size();
    for (pending_.push_back(original); pending_.size() > of_callers;) {
        const ValueId id = pending_.back();
        const std::size_t before = pending_.size();
        if (!copies_.find(id)) {
            const Value& value = from_.values[id];
            for (std::size_t i = value.kind == ValueKind::folded ? 0 : value.operands.size();
                 i-- > 0;) {
                if (!copies_.find(value.operands[i])) pending_.push_back(value.operands[i]);
            }
            if (pending_.size() > before) continue;
            const ValueId copy = rebuild(id);
            copies_.add(id, copy);
        }
        pending_.pop_back();
    }
    return copies_.find(original).value();
}

Values Copier::operator()(std::span<const ValueId> originals) {
    Values copies;
    for (const ValueId original : originals) copies.push_back((*this)(original));
    return copies;
}

Sink Copier::operator()(Sink sink) {
    sink.values = (*this)(sink.values);
    if (sink.kind != Sink::Kind::fault) sink.offset = (*this)(sink.offset);
    if (sink.guard) sink.guard = (*this)(*sink.guard);
    return sink;
}

Fold Copier::without_inputs(Fold fold) {
    for (Values* part :
         {&fold.identity, &fold.earlier, &fold.later, &fold.combined, &fold.appended})
        *part = (*this)(*part);
    if (fold.rate) fold.rate = (*this)(*fold.rate);
    fold.inputs.clear();
    fold.leftover.clear();
    return fold;
}

Fold Copier::operator()(Fold fold) {
    Values inputs = (*this)(fold.inputs);
    Values leftover = (*this)(fold.leftover);
    fold = without_inputs(std::move(fold));
    fold.inputs = std::move(inputs);
    fold.leftover = std::move(leftover);
    return fold;
}

}  // namespace gk::ir
