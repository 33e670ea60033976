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

}  // namespace

bool prefers_dividing_in_f64(const Work& work) {
    const auto is_fresh = [&](const Access& access) { return work.accesses.varies_fully(access); };
    return has_fast_f64(work.limits.architecture) && work.reduces() &&
           std::ranges::none_of(work.accesses.all, is_fresh);
}

std::optional<ValueId> divided_in_f64(KernelBuilder& builder, const Value& value) {
    if (value.kind != ValueKind::apply || value.op != Op::divide || value.dtype != DType::f32 ||
        value.math == MathMode::fast)
        return std::nullopt;
    const std::optional<Scalar> divisor = builder.constant_of(value.operands[1]);
    if (!divisor || is_power_of_two(divisor->as_float()) || !rounds_correctly(divisor->as_float()))
        return std::nullopt;
    const ValueId reciprocal = builder.number(1 / divisor->as_float(), DType::f64);
    return builder.cast(
        builder.apply(Op::multiply, {builder.cast(value.operands[0], DType::f64), reciprocal}),
        DType::f32);
}

}  // namespace gk::plan::cuda
