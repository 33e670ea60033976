#include "compiler/ir/kernel_builder.hpp"

#include <algorithm>

#include "compiler/ir/hash.hpp"

namespace gk::ir {

Shape extents_of(Tracer& tracer, std::span<const Axis> axes) {
    Shape extents;
    for (const Axis& axis : axes) extents.push_back(tracer.at(axis.extent));
    return extents;
}

std::optional<Scalar> KernelBuilder::constant_of(ValueId id) const {
    const Value& value = kernel.values[id];
    if (value.kind != ValueKind::constant) return std::nullopt;
    return Scalar{value.dtype, value.immediate};
}

const Dependence& KernelBuilder::dependence(ValueId id) {
    extend_dependence(kernel, dependence_);
    return dependence_[id];
}

Dependence KernelBuilder::dependence(const Index& index) {
    Dependence all;
    for (const Affine& coordinate : index) {
        const Dependence& one = dependence(value(coordinate));
        all.axes |= one.axes;
        all.pass = std::max(all.pass, one.pass);
        all.variables.insert(all.variables.end(), one.variables.begin(), one.variables.end());
    }
    return all;
}

ValueId KernelBuilder::add(Value value) {
    const std::uint32_t hash =
        Hash(value.kind, value.dtype, value.operands, value.immediate, value.op).key();
    if (const auto known = ids_.find(hash, [&](ValueId id) { return kernel.values[id] == value; }))
        return *known;
    ids_.add(hash, kernel.values.size());
    kernel.sites.resize(kernel.values.size() + 1, site);
    kernel.values.push_back(std::move(value));
    return kernel.values.size() - 1;
}

ValueId KernelBuilder::apply(Op op, Values operands) {
    const bool gives_bool =
        info(op).rule == TypeRule::comparison || info(op).rule == TypeRule::predicate;
    const DType result = gives_bool ? DType::boolean : dtype(operands.back());
    return apply(op, result, std::move(operands));
}

ValueId KernelBuilder::apply(Op op, DType result, Values operands, MathMode math) {
    const auto is_constant = [&](ValueId id) { return constant_of(id).has_value(); };
    if (std::ranges::all_of(operands, is_constant) && is_foldable(op)) {
        std::vector<Scalar> constants;
        for (const ValueId id : operands) constants.push_back(constant_of(id).value());
        return constant(evaluate(op, result, constants));
    }
    if (const auto simpler = simplified(op, result, operands)) return *simpler;
    return add({ValueKind::apply, result, std::move(operands), 0, op, math});
}

std::optional<ValueId> KernelBuilder::simplified(Op op, DType result, const Values& operands) {
    const ValueId a = operands.front();
    const ValueId b = operands.back();
    if (op == Op::select) {
        if (const auto known = constant_of(a)) return operands[known->bits != 0 ? 1 : 2];
        if (operands[1] == b) return b;
    }
    if ((op == Op::bit_and || op == Op::bit_or) && result == DType::boolean) {
        const std::uint64_t neutral = op == Op::bit_and ? 1 : 0;
        if (const auto known = constant_of(a)) return known->bits == neutral ? b : a;
        if (const auto known = constant_of(b)) return known->bits == neutral ? a : b;
    }
    if (op == Op::less) {
        if (const std::optional<bool> known = is_less(a, b))
            return constant(Scalar::of_bool(*known));
    }
    if (op != Op::cast) return std::nullopt;
    if (dtype(a) == result) return a;
    const Value& inner = kernel.values[a];
    if (inner.kind != ValueKind::apply || inner.op != Op::cast) return std::nullopt;
    const DType from = dtype(inner.operands[0]);
    const bool kept_value = inner.dtype == DType::i64
                                ? !is_float(from) && from != DType::u64
                                : inner.dtype == DType::f32 && is_half(from) && result == from;
    if (kept_value) return cast(inner.operands[0], result);
    return std::nullopt;
}

std::optional<ValueId> KernelBuilder::both(std::optional<ValueId> a, std::optional<ValueId> b) {
    if (!a || !b) return a ? a : b;
    return apply(Op::bit_and, {*a, *b});
}

ValueId KernelBuilder::load(BufferId buffer, DType type, const Affine& offset, int lanes) {
    return add({.kind = ValueKind::load,
                .dtype = type,
                .operands = {value(offset)},
                .immediate = buffer,
                .lanes = lanes});
}

Values KernelBuilder::add_fold(Fold fold) {
    const std::size_t index = std::ranges::find(kernel.folds, fold) - kernel.folds.begin();
    Values operands = fold.inputs;
    operands.insert(operands.end(), fold.identity.begin(), fold.identity.end());
    const std::size_t parts = fold.inputs.size();
    if (index == kernel.folds.size()) kernel.folds.push_back(std::move(fold));
    Values folded;
    for (std::size_t part = 0; part < parts; ++part) {
        folded.push_back(add({ValueKind::folded, dtype(operands[part]), operands,
                              (index << fold_part_bits) + part}));
    }
    return folded;
}

Axis KernelBuilder::new_axis(Size extent) {
    extents_.push_back(extent);
    return {static_cast<std::uint32_t>(extents_.size() - 1), extent.id};
}

Affine KernelBuilder::coordinate(const Axis& axis) {
    return affine(add({ValueKind::axis, kernel.index_type, {}, axis.id}));
}

ValueId KernelBuilder::literal_or_argument(Size value) {
    const std::optional<std::int64_t> known = value.constant();
    if (known && *known >= -kernel.max_literal && *known <= kernel.max_literal)
        return constant(Scalar::of_int(*known, kernel.index_type));
    return argument(value, kernel.index_type);
}

ValueId KernelBuilder::value(Affine index) {
    // Sizes that are equal only by a guard leave a quotient whose factor is 0 in all but name.
    std::erase_if(index.terms, [&](const auto& term) {
        const Value& divided = kernel.values[term.first];
        return divided.kind == ValueKind::apply && divided.op == Op::quotient &&
               allows(term.second == 0);
    });
    if (index.terms.empty() && index.offset.constant()) {
        const ValueId alone = literal_or_argument(index.offset);
        if (constant_of(alone)) return alone;
    }
    // Neighbouring elements differ in the shift alone, and share all else.
    std::int64_t shift = tracer.constant_term(index.offset);
    if (shift < -kernel.max_literal || shift >= kernel.max_literal) shift &= kernel.max_literal - 1;
    const Size base = index.offset - shift;

    Values operands;
    operands.reserve(3 + 2 * index.terms.size());
    operands.push_back(literal_or_argument(tracer.size(shift)));
    if (!base.is(0))
        operands.insert(operands.end(),
                        {literal_or_argument(tracer.size(1)), argument(base, kernel.index_type)});
    for (const auto& [term, factor] : index.terms)
        operands.insert(operands.end(), {literal_or_argument(factor), term});
    return add({ValueKind::affine, kernel.index_type, std::move(operands)});
}

std::optional<ValueId> KernelBuilder::cast_index(ValueId id) const {
    const Value& value = kernel.values[id];
    if (value.kind == ValueKind::affine || value.kind == ValueKind::position) return id;
    if (value.kind != ValueKind::apply || value.op != Op::cast || size_of(value.dtype) < 8 ||
        !is_integer(value.dtype)) {
        return std::nullopt;
    }
    return cast_index(value.operands[0]);
}

void KernelBuilder::add_multiple(Affine& sum, ValueId id, Size factor) {
    id = cast_index(id).value_or(id);
    const ValueKind kind = kernel.values[id].kind;
    const std::uint64_t immediate = kernel.values[id].immediate;
    if (kind == ValueKind::constant) {
        sum.offset = sum.offset + factor * static_cast<std::int64_t>(immediate);
    } else if (kind == ValueKind::argument && tracer.expr(immediate).dtype == DType::i64) {
        sum.offset = sum.offset + tracer.at(immediate) * factor;
    } else if (kind == ValueKind::affine) {
        // Values may be added on the way, so no reference to the operands is kept.
        const auto operand = [&](std::size_t i) { return kernel.values[id].operands[i]; };
        add_multiple(sum, operand(0), factor);
        for (std::size_t i = 1; i < kernel.values[id].operands.size(); i += 2)
            add_multiple(sum, operand(i + 1), affine(operand(i)).offset * factor);
    } else {
        sum.add_term(cast(id, kernel.index_type), factor);
    }
}

Affine KernelBuilder::affine(ValueId id) {
    Affine sum = fixed(0);
    add_multiple(sum, id, tracer.size(1));
    return sum;
}

Affine KernelBuilder::sum_of(std::span<const ValueId> operands) {
    Affine sum = affine(operands[0]);
    for (std::size_t i = 1; i < operands.size(); i += 2)
        add_multiple(sum, operands[i + 1], affine(operands[i]).offset);
    return sum;
}

/// `(i * n + j) / n` is `i` when `j` is an axis that stays below `n`.
std::optional<Affine> KernelBuilder::exact_quotient(const Affine& index, Size divisor) {
    const auto is_axis = [&](const auto& term) {
        return kernel.values[term.first].kind == ValueKind::axis;
    };
    if (!std::ranges::all_of(index.terms, is_axis)) return std::nullopt;
    Affine whole = fixed(index.offset / divisor);
    Size least = index.offset % divisor;
    Size most = least;
    for (const auto& [term, factor] : index.terms) {
        if (allows(factor % divisor == 0)) {
            whole.add_term(term, allows(factor == divisor) ? tracer.size(1) : factor / divisor);
            continue;
        }
        if (tracer.is_generic && !factor.constant()) return std::nullopt;
        Size& reach = allows(factor > 0) ? most : least;
        reach = reach + factor * (extents_[kernel.values[term].immediate] - 1);
    }
    if (index.offset.is(0)) whole.offset = index.offset;
    if (allows(least >= 0) && allows(most < divisor)) return whole;
    return std::nullopt;
}

/// `(4 * i + lane) / n` is `i / (n / 4)` when 4 divides `n`: the lanes of a vector share a row.
std::optional<Affine> KernelBuilder::quotient_of_runs(const Affine& index, Size divisor) {
    const auto divides_all = [&](std::int64_t run) {
        const auto divides = [&](Size size) { return allows(size % run == 0); };
        const auto constant_fits = [&](const auto& term) {
            return !term.second.constant() || divides(term.second);
        };
        return std::ranges::all_of(index.terms, constant_fits) && divides(divisor) &&
               std::ranges::all_of(index.terms,
                                   [&](const auto& term) { return divides(term.second); });
    };
    for (std::int64_t run = 16; run > 1; run /= 2) {
        if (!divides_all(run)) continue;
        const std::int64_t shift = tracer.constant_term(index.offset);
        const Size base = index.offset - shift;
        Affine runs =
            fixed(base.is(0) || !allows(base % run == 0) ? index.offset / run
                                                         : base / run + tracer.size(shift) / run);
        for (const auto& [term, factor] : index.terms) runs.add_term(term, factor / run);
        return quotient(runs, divisor / run);
    }
    return std::nullopt;
}

Affine KernelBuilder::quotient(const Affine& index, Size divisor) {
    if (divisor.is(1)) return index;
    if (index.terms.empty()) return fixed(index.offset / divisor);
    if (std::optional<Affine> exact = exact_quotient(index, divisor)) return *exact;
    if (std::optional<Affine> shared = quotient_of_runs(index, divisor)) return *shared;
    return affine(apply(Op::quotient, {value(index), literal_or_argument(divisor)}));
}

Affine KernelBuilder::at_most(const Affine& index, SizeOperand bound) {
    if (index.terms.empty()) return fixed(min(index.offset, bound));
    return affine(apply(Op::minimum, {value(index), literal_or_argument(bound.on(tracer))}));
}

Affine KernelBuilder::at_least(const Affine& index, SizeOperand bound) {
    if (index.terms.empty()) return fixed(max(index.offset, bound));
    return affine(apply(Op::maximum, {value(index), literal_or_argument(bound.on(tracer))}));
}

ValueId KernelBuilder::less(const Affine& index, SizeOperand bound) {
    return apply(Op::less, {value(index), literal_or_argument(bound.on(tracer))});
}

Index KernelBuilder::unflatten(Affine position, std::span<const Size> extents) {
    Index index(extents.size(), fixed(0));
    const std::size_t first =
        std::ranges::find_if(extents, [](Size extent) { return !extent.is(1); }) - extents.begin();
    for (std::size_t axis = extents.size(); axis-- > first;) {
        const Affine rest = axis == first ? fixed(0) : quotient(position, extents[axis]);
        index[axis] = position - rest * extents[axis];
        // Sizes that are equal only by a guard leave terms that are 0 in all but name.
        std::erase_if(index[axis].terms, [&](const Affine::Term& term) {
            return kernel.values[term.first].kind == ValueKind::axis && allows(term.second == 0);
        });
        position = rest;
    }
    return index;
}

Affine KernelBuilder::flatten(const Index& index, std::span<const Size> extents) const {
    Affine position = fixed(0);
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        position = position * extents[axis] + index[axis];
    return position;
}

}  // namespace gk::ir
