// A scan runs along an axis of the kernel, or along the axis of its reductions. Any other gets a
// kernel of its own.
#include <algorithm>

#include "compiler/plan/fuse/lowering.hpp"

namespace gk::plan {

using namespace ir;

/// The one of those axes that the coordinate keeps step with, from its first point or from its
/// last.
const Axis* Lowering::axis_of(const Affine& coordinate, std::span<const Axis> axes,
                              bool backwards) const {
    if (coordinate.terms.size() != 1 || !coordinate.terms[0].second.is(backwards ? -1 : 1))
        return nullptr;
    const Value& term = builder[coordinate.terms[0].first];
    const auto axis = std::ranges::find(axes, term.immediate, &Axis::id);
    if (term.kind != ValueKind::axis || axis == axes.end()) return nullptr;
    const Size start = backwards ? builder.extent(*axis) - 1 : tracer_.size(0);
    return coordinate.offset.id == start.id || allows(coordinate.offset == start) ? &*axis
                                                                                  : nullptr;
}

/// A scan that is read from its end, as in a sum of later rewards, has the kernel lowered again
/// with that axis backwards.
void Lowering::turn_round(const Affine& coordinate) {
    const NodeKind kind = graph_[root_].kind;
    if (!builder.kernel.inner.empty() || fusion_.limits.is_generic ||
        (kind != NodeKind::elementwise && kind != NodeKind::slice))
        return;
    if (const Axis* const axis = axis_of(coordinate, builder.kernel.parallel, true))
        is_stale = fusion_.refusals.forwards.emplace(root_, axis->id).second || is_stale;
}

/// Whether a scan may run within the one pass of the kernel's reductions. Its rows are then not
/// split among blocks.
bool Lowering::may_scan_beside_reductions() const {
    const Kernel& kernel = builder.kernel;
    const auto waits = [&](const Fold& fold) {
        return std::ranges::any_of(needed_for(kernel, fold.inputs), [&](ValueId id) {
            return builder[id].kind == ValueKind::folded &&
                   !kernel.folds[fold_index(builder[id])].is_scan;
        });
    };
    return fusion_.limits.kind == DeviceLimits::Kind::cuda && !fusion_.limits.is_generic &&
           in_folds_ == 1 && !inner_is_in_domain_ && kernel.inner.size() == 1 &&
           !kernel.parallel.empty() && hopes.tiled.empty() &&
           std::ranges::none_of(kernel.folds, waits) &&
           has_enough_rows(kernel.parallel, inner_is_last_);
}

std::optional<Values> Lowering::scan(NodeId id, const Index& index) {
    KernelBuilder& b = builder;
    Kernel& kernel = b.kernel;
    const Node& node = graph_[id];
    const std::int64_t axis = FoldParts(node).axes[0];
    if (shapes_[id][axis].is(1)) return point_state(node, index, index[axis], index);
    const bool is_beside_reductions = !kernel.inner.empty() && !scans_;
    if (nested_ > 0 || kernel.folds.size() >= max_folds ||
        (is_beside_reductions && !may_scan_beside_reductions()))
        return std::nullopt;

    // The kernel must run along the whole of the scanned axis, in step with it.
    const std::vector<Axis> candidates = kernel.inner.empty() ? kernel.parallel : kernel.inner;
    const Axis* const along = axis_of(index[axis], candidates, false);
    if (along == nullptr) {
        turn_round(index[axis]);
        return std::nullopt;
    }
    Index row = index;
    row[axis] = b.fixed(0);
    const Dependence varies = b.dependence(row);
    if (has(varies.axes, *along) || !varies.variables.empty() || varies.pass > 0)
        return std::nullopt;
    const Size points = product(tracer_, extents_of(tracer_, kernel.parallel)) *
                        product(tracer_, extents_of(tracer_, kernel.inner));
    if (!prefers(points <= shapes_.elements(id))) return std::nullopt;

    if (!is_beside_reductions) {
        std::erase_if(kernel.parallel, [&](const Axis& own) { return own.id == along->id; });
        kernel.inner = {*along};
        scans_ = inner_is_in_domain_ = true;
    }
    ++nested_;
    Fold fold = fold_of(id);
    fold.inputs = point_state(node, index, index[axis], index);
    std::optional<ValueId> restarts;
    if (const std::optional<NodeId> flags = FoldParts(node).restarts)
        restarts = broadcast_value(*flags, index);
    --nested_;
    const Values narrow = fold.identity;
    // A total in f32 would soon lose the elements' digits. The CPU adds them one at a time, and a
    // GPU's strategies know only a plain sum for one that needs more room.
    const bool widens = restarts || fusion_.limits.kind == DeviceLimits::Kind::cpu;
    if (std::optional<Fold> wide = widens ? widened(b, fold) : std::nullopt) {
        wide->inputs = cast_like(b, fold.inputs, wide->identity);
        fold = std::move(*wide);
    }
    if (restarts) {
        fold = restarting(b, std::move(fold));
        fold.inputs.push_back(*restarts);
    }
    if (std::ranges::any_of(fold.inputs,
                            [&](ValueId input) { return b.dependence(input).pass > 0; }))
        return std::nullopt;
    Values state = append(b, fold, b.add_fold(fold), fold.inputs);
    state.resize(narrow.size());
    return cast_like(b, std::move(state), narrow);
}

}  // namespace gk::plan
