// Sums of w * exp(rate * (x - m)), where m is the greatest x, in one pass. The sums are relative to
// the greatest x so far, the *top*, and are scaled down whenever that rises.
#pragma once

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {

/// The state is the top and then a sum for each weight. Where the top is kept apart, those sums
/// leave out the points at the top, whose weights are added up in as many parts again.
struct Exponentials {
    Exponentials(std::size_t weights, bool keeps_top_apart, std::optional<ValueId> rate)
        : weights(weights), keeps_top_apart(keeps_top_apart), rate(rate) {}
    /// Of a fold that `fold` made.
    explicit Exponentials(const Fold& fold);

    /// With a top of the type `type`, and sums of the type `total`.
    [[nodiscard]] Fold fold(KernelBuilder& builder, DType type, DType total) const;
    /// The state of one point.
    [[nodiscard]] Values point(KernelBuilder& builder, ValueId x, const Values& its_weights) const;
    /// The same state, relative to a top that is at least its own.
    [[nodiscard]] Values raised(KernelBuilder& builder, const Values& state, ValueId top,
                                bool is_long_run = false) const;

    /// Of the finished state: the sum of the weight times the exponential, less what `at_top` has.
    /// It is NaN where every x is -inf, as exp(-inf + inf) is.
    [[nodiscard]] static ValueId scaled_sum(KernelBuilder& builder, const Values& state,
                                            std::size_t weight);
    /// The sum of the weight over the points at the top, where that is kept apart.
    [[nodiscard]] ValueId at_top(const Values& state, std::size_t weight) const {
        return state[1 + weights + weight];
    }

    std::size_t weights;
    bool keeps_top_apart;
    std::optional<ValueId> rate;  ///< positive and finite; 1 if there is none
};

}  // namespace gk::ir
