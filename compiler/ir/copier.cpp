#include "compiler/ir/copier.hpp"

namespace gk::ir {

void Copier::replace(std::span<const Axis> axes, const Index& coordinates) {
    for (std::size_t i = 0; i < axes.size(); ++i)
        coordinates_[axes[i].id] = to_.value(coordinates[i]);
}

void Copier::replace(std::span<const ValueId> originals, std::span<const ValueId> copies) {
    for (std::size_t i = 0; i < originals.size(); ++i) copies_[originals[i]] = copies[i];
}

void Copier::replace_folded(std::size_t fold, Values state) { folded_[fold] = std::move(state); }

ValueId Copier::rebuild(ValueId original) {
    Value value = from_.values[original];
    if (value.kind == ValueKind::folded) {
        const std::size_t fold = fold_index(value);
        if (!folded_.contains(fold)) replace_folded(fold, to_.add_fold((*this)(from_.folds[fold])));
        return folded_.at(fold)[fold_part(value)];
    }
    for (ValueId& operand : value.operands) operand = copies_.at(operand);
    if (const std::optional<ValueId> special = hook_ ? hook_(original, value) : std::nullopt)
        return *special;

    const Values& operands = value.operands;
    switch (value.kind) {
        case ValueKind::axis:
            return coordinates_.contains(value.immediate) ? coordinates_.at(value.immediate)
                                                          : to_.add(value);
        case ValueKind::affine: {
            Affine sum = to_.affine(operands[0]);
            for (std::size_t i = 1; i < operands.size(); i += 2)
                sum += to_.affine(operands[i + 1]) * to_.affine(operands[i]).offset;
            return to_.value(sum);
        }
        case ValueKind::apply:
            if (value.op == Op::quotient)
                return to_.value(
                    to_.quotient(to_.affine(operands[0]), to_.affine(operands[1]).offset));
            return to_.apply(value.op, value.dtype, operands, value.math);
        default: return to_.add(value);
    }
}

ValueId Copier::operator()(ValueId original) {
    // A chain of values may be far longer than the stack is deep.
    for (Values pending{original}; !pending.empty();) {
        const ValueId id = pending.back();
        const std::size_t before = pending.size();
        if (!copies_.contains(id)) {
            const Value& value = from_.values[id];
            for (std::size_t i = value.kind == ValueKind::folded ? 0 : value.operands.size();
                 i-- > 0;) {
                if (!copies_.contains(value.operands[i])) pending.push_back(value.operands[i]);
            }
            if (pending.size() > before) continue;
            const ValueId copy = rebuild(id);
            copies_[id] = copy;
        }
        pending.pop_back();
    }
    return copies_.at(original);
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
