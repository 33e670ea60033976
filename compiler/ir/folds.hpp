// The built-in folds, and folding a few points at once within a kernel's body.
#pragma once

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {

/// A fold with this identity and with variables for two states, which is yet to combine them.
Fold with_identity(KernelBuilder& builder, Values identity);

/// A fold over elements of this type, without its inputs. The state of argmin and argmax is (value,
/// position), and that of `deviation` is (count, mean, squared distances).
Fold standard_fold(KernelBuilder& builder, Combiner combiner, DType type);

/// The fold with a further, last part, which is true once a point has come that starts afresh.
/// Earlier points then count no more.
Fold restarting(KernelBuilder& builder, Fold fold);

/// The state of `earlier`'s points followed by `later`'s.
Values append(KernelBuilder& builder, const Fold& fold, const Values& earlier, const Values& later);

/// The state of one point, which counts only where `valid` holds.
struct PointState {
    Values state;
    std::optional<ValueId> valid;
};

/// The state of all the points, which are in order. There is at least one.
Values fold_points(KernelBuilder& builder, const Fold& fold, std::span<const PointState> points);

/// The same fold with f64 in place of f32, if it is one whose error grows with a serial run.
std::optional<Fold> widened(KernelBuilder& builder, const Fold& fold);
/// Each value in the type of its counterpart in `like`.
Values cast_like(KernelBuilder& builder, Values values, const Values& like);

}  // namespace gk::ir
