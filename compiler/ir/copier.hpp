// Copies a kernel's values into a builder, with axes and other values replaced. What the
// replacements make equal merges, and what they make constant folds.
#pragma once

#include <functional>
#include <unordered_map>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {

class Copier {
public:
    /// Sees each value, with its operands already copied, and may give its copy.
    using Hook = std::function<std::optional<ValueId>(ValueId original, const Value& value)>;

    /// `from` may be the builder's own kernel.
    Copier(KernelBuilder& to, const Kernel& from, Hook hook = {})
        : to_(to), from_(from), hook_(std::move(hook)) {}

    /// Each axis or value is replaced at most once, and before anything is copied.
    void replace(std::span<const Axis> axes, const Index& coordinates);
    void replace(std::span<const ValueId> originals, std::span<const ValueId> copies);
    /// Puts new axes of the builder in the place of these, and adds them to `copies`. Returns their
    /// coordinates.
    Index copy_axes(std::span<const Axis> axes, std::vector<Axis>& copies);
    /// The same for all the kernel's axes, the parallel ones first.
    Index copy_axes();
    /// Gives the `folded` values of that fold. Without this, the fold is copied where it is met.
    void replace_folded(std::size_t fold, Values state);

    ValueId operator()(ValueId original);
    Values operator()(std::span<const ValueId> originals);
    Sink operator()(Sink sink);
    Fold operator()(Fold fold);
    /// All of the fold but what depends on its points.
    Fold without_inputs(Fold fold);
    /// Adds them to the builder's kernel.
    void copy_sinks();

private:
    ValueId rebuild(ValueId original);

    KernelBuilder& to_;
    const Kernel& from_;
    Hook hook_;
    IdTable copies_;       ///< by original
    IdTable coordinates_;  ///< by Axis::id
    Values pending_;
    std::unordered_map<std::size_t, Values> folded_;
};

}  // namespace gk::ir
