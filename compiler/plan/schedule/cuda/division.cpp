#include "compiler/plan/schedule/cuda/division.hpp"

#include <algorithm>
#include <cmath>

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// A quotient of two `f32` is either halfway between two others, or at least 2^-49 of itself away
/// from there, which is more than the two roundings in `f64` can bridge. It can be halfway only if
/// it is subnormal and the divisor is even. Then the product must round back to it.
bool rounds_correctly(double divisor) {
    const double reciprocal_error = std::fma(divisor, 1 / divisor, -1);
    return std::isnormal(divisor) &&
           (std::fmod(divisor, 2) != 0 || std::abs(reciprocal_error) <= 0x1p-54);
}

/// The CUDA compiler multiplies by its reciprocal by itself.
bool is_power_of_two(double number) {
    int exponent = 0;
    return std::abs(std::frexp(number, &exponent)) == 0.5;
}

/// Of a divisor whose corrections leave the range of their type only beside its very ends.
constexpr int most_exponent = 20;

ValueId corrected(KernelBuilder& b, ValueId x, double divisor) {
    const DType type = b.dtype(x);
    const ValueId reciprocal = b.number(1 / divisor, type);
    const ValueId rough = b.apply(Op::multiply, type, {x, reciprocal}, MathMode::exact);
    const ValueId rest = b.apply(Op::fma, {rough, b.number(-divisor, type), x});
    return b.select(b.apply(Op::isinf, {rough}), rough,
                    b.apply(Op::fma, {rest, reciprocal, rough}));
}

/// Over any divisor but 0 this has a finite quotient.
double stand_in_for_zero(DType type) { return type == DType::f32 ? 0x1p-30 : 0x1p-60; }
/// How far down its factors a dividend is searched.
constexpr int most_factor_depth = 4;

bool is_often_zero(const KernelBuilder& b, ValueId id, int depth = 0) {
    const Value& value = b[id];
    if (value.kind != ValueKind::apply || depth > most_factor_depth) return false;
    return std::ranges::any_of(value.operands, [&](ValueId operand) {
        if (value.op == Op::multiply) return is_often_zero(b, operand, depth + 1);
        const std::optional<Scalar> number = b.constant_of(operand);
        return (value.op == Op::maximum || value.op == Op::select) && number && number->bits == 0;
    });
}

}  // namespace

Division division_for(const Work& work) {
    const auto is_fresh = [&](const Access& access) { return work.accesses.varies_fully(access); };
    if (!work.reduces() || std::ranges::any_of(work.accesses.all, is_fresh)) return Division::plain;
    if (std::ranges::all_of(work.kernel.folds, &Fold::sums_exponentials))
        return Division::corrected;
    return has_fast_f64(work.limits.architecture) ? Division::in_f64 : Division::plain;
}

std::optional<ValueId> divided_by_constant(KernelBuilder& builder, const Value& value,
                                           Division way) {
    if (way == Division::plain || value.kind != ValueKind::apply || value.op != Op::divide ||
        (value.dtype != DType::f32 && value.dtype != DType::f64) || value.math == MathMode::fast)
        return std::nullopt;
    const std::optional<Scalar> divisor = builder.constant_of(value.operands[1]);
    if (!divisor || is_power_of_two(divisor->as_float())) return std::nullopt;
    if (way == Division::corrected) {
        const bool is_moderate = std::abs(std::ilogb(divisor->as_float())) <= most_exponent;
        return is_moderate && value.math != MathMode::exact
                   ? std::optional(corrected(builder, value.operands[0], divisor->as_float()))
                   : std::nullopt;
    }
    if (value.dtype == DType::f64 || !rounds_correctly(divisor->as_float())) return std::nullopt;
    const ValueId reciprocal = builder.number(1 / divisor->as_float(), DType::f64);
    return builder.cast(
        builder.apply(Op::multiply, {builder.cast(value.operands[0], DType::f64), reciprocal}),
        DType::f32);
}

std::optional<ValueId> divided_past_zeros(KernelBuilder& builder, const Value& value) {
    if (value.op != Op::divide || is_half(value.dtype) || value.math == MathMode::fast ||
        builder.constant_of(value.operands[1]) || !is_often_zero(builder, value.operands[0]))
        return std::nullopt;
    const ValueId x = value.operands[0];
    const ValueId is_zero = builder.apply(Op::equal, {x, builder.number(0, value.dtype)});
    const ValueId dividend =
        builder.select(is_zero, builder.number(stand_in_for_zero(value.dtype), value.dtype), x);
    const ValueId quotient =
        builder.apply(Op::divide, value.dtype, {dividend, value.operands[1]}, value.math);
    return builder.select(is_zero,
                          builder.apply(Op::multiply, value.dtype, {x, quotient}, MathMode::exact),
                          quotient);
}

}  // namespace gk::plan::cuda
