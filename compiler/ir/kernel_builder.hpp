// Appends values to a kernel: folds constants, simplifies index arithmetic, and merges equal
// values.
#pragma once

#include <unordered_map>

#include "compiler/ir/affine.hpp"
#include "compiler/ir/dependence.hpp"

namespace gk::ir {

using Values = std::vector<ValueId>;

class KernelBuilder {
public:
    KernelBuilder(Tracer& tracer, DType index_type) : tracer(tracer) {
        kernel.index_type = index_type;
    }

    Tracer& tracer;
    Kernel kernel;
    SiteId site = no_site;  ///< of the values that are added now

    /// Valid until the next value is added.
    const Value& operator[](ValueId id) const { return kernel.values[id]; }
    [[nodiscard]] DType dtype(ValueId id) const { return kernel.values[id].dtype; }
    [[nodiscard]] std::optional<Scalar> constant_of(ValueId id) const;
    const Dependence& dependence(ValueId id);
    /// Of all the coordinates together.
    Dependence dependence(const Index& index);

    ValueId add(Value value);
    ValueId constant(Scalar value) {
        return add({ValueKind::constant, value.dtype, {}, value.bits});
    }
    ValueId number(double value, DType type) { return constant(Scalar::of_float(value, type)); }
    ValueId argument(Size value, DType type) {
        return add({ValueKind::argument, type, {}, value.id});
    }
    ValueId variable(DType type, std::uint64_t serial) {
        return add({ValueKind::variable, type, {}, serial});
    }
    /// The result has the last operand's type, or is `bool` for comparisons and predicates.
    ValueId apply(Op op, Values operands);
    ValueId apply(Op op, DType result, Values operands, MathMode math = MathMode::standard);
    ValueId cast(ValueId x, DType type) { return apply(Op::cast, type, {x}); }
    ValueId select(ValueId condition, ValueId a, ValueId b) {
        return apply(Op::select, {condition, a, b});
    }
    /// A missing condition is true.
    std::optional<ValueId> both(std::optional<ValueId> a, std::optional<ValueId> b);
    ValueId load(BufferId buffer, DType type, const Affine& offset, int lanes = 1);
    /// Returns the fold's `folded` values.
    Values add_fold(Fold fold);

    /// An axis that the caller is to put among the kernel's parallel or inner ones.
    Axis new_axis(Size extent);
    Affine coordinate(const Axis& axis);
    [[nodiscard]] Size extent(const Axis& axis) const { return tracer.at(axis.extent); }

    [[nodiscard]] Affine fixed(SizeOperand value) const { return {value.on(tracer)}; }
    /// In the index type.
    ValueId value(Affine index);
    /// Any integer value that is known to fit the index type.
    Affine affine(ValueId id);
    /// What an `affine` value with these operands would be, where a term may itself be a sum.
    Affine sum_of(std::span<const ValueId> operands);
    /// The index that `id` is a cast of, if it is one.
    [[nodiscard]] std::optional<ValueId> cast_index(ValueId id) const;

    /// `index` is not negative, and `divisor` is positive.
    Affine quotient(const Affine& index, Size divisor);
    /// As `index` less a multiple of the quotient, so that the two recombine wherever strides
    /// allow.
    Affine remainder(const Affine& index, Size divisor) {
        return index - quotient(index, divisor) * divisor;
    }
    Affine at_most(const Affine& index, SizeOperand bound);
    Affine at_least(const Affine& index, SizeOperand bound);
    ValueId less(const Affine& index, SizeOperand bound);
    /// `size` is positive.
    Affine confined(const Affine& index, Size size, Confinement how);
    /// Promises that the coordinate is in range, which spares it confinement and tests of its
    /// range.
    void note_inside(const Affine& coordinate, Size size) { inside_[value(coordinate)] = size.id; }
    /// The coordinates of a row-major position, and back.
    Index unflatten(Affine position, std::span<const Size> extents);
    [[nodiscard]] Affine flatten(const Index& index, std::span<const Size> extents) const;

private:
    void add_multiple(Affine& sum, ValueId id, Size factor);
    ValueId literal_or_argument(Size value);
    std::optional<ValueId> simplified(Op op, DType result, const Values& operands);
    std::optional<Affine> exact_quotient(const Affine& index, Size divisor);
    std::optional<Affine> quotient_of_runs(const Affine& index, Size divisor);
    std::optional<Affine> confined_run(const Affine& index, Size size, Confinement how);
    /// The size that the value is known to be a coordinate among.
    std::optional<Size> range_of(ValueId id);
    /// Of `a < b`, where the range of `a` settles it.
    std::optional<bool> is_less(ValueId a, ValueId b);

    IdTable ids_;
    std::unordered_map<ValueId, ExprId> inside_;
    std::vector<Dependence> dependence_;
    std::vector<Size> extents_;  ///< by Axis::id
};

Shape extents_of(Tracer& tracer, std::span<const Axis> axes);

}  // namespace gk::ir
