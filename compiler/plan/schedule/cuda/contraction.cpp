#include "compiler/plan/schedule/cuda/contraction.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

bool may_fuse(const Value& value, Op op) {
    return value.kind == ValueKind::apply && value.op == op && is_float(value.dtype) &&
           value.math != MathMode::exact;
}

}  // namespace

std::optional<ValueId> contracted(KernelBuilder& builder, const Kernel& from, ValueId original,
                                  const Value& copy) {
    const bool subtracts = may_fuse(copy, Op::subtract);
    const bool is_sum = subtracts || may_fuse(copy, Op::add);
    if (!is_sum && !may_fuse(copy, Op::multiply)) return std::nullopt;
    const auto negated_if = [&](bool condition, ValueId x) {
        return condition ? builder.apply(Op::negate, {x}) : x;
    };
    for (int side = 0; is_sum && side < 2 && copy.operands[0] != copy.operands[1]; ++side) {
        const Value product = builder[copy.operands[side]];
        if (!may_fuse(from.values[from.values[original].operands[side]], Op::multiply) ||
            product.kind != ValueKind::apply)
            continue;
        const ValueId first = negated_if(subtracts && side == 1, product.operands[0]);
        const ValueId added = negated_if(subtracts && side == 0, copy.operands[1 - side]);
        return builder.apply(Op::fma, {first, product.operands[1], added});
    }
    return builder.apply(copy.op, copy.dtype, copy.operands, MathMode::exact);
}

}  // namespace gk::plan::cuda
