// Reductions. The first that a kernel meets gives it its inner axes, and others over the
// same axes join it. The rest are unrolled if they are short, nested if their results are a table
// of pairs or too large to store, and otherwise get a kernel of their own.
#include <algorithm>
#include <ranges>

#include "compiler/ir/nest.hpp"
#include "compiler/ir/product_folds.hpp"
#include "compiler/plan/fuse/lowering.hpp"
#include "compiler/plan/schedule/cuda/on_chip.hpp"
#include "support/setting.hpp"

namespace gk::plan {

using namespace ir;

namespace {

constexpr std::size_t max_values_to_unroll = 4000;
/// A short reduction may be done this many times over, to spare a launch.
constexpr std::int64_t max_redundancy = 4;
/// Two filters that share a launch have so many pairs of taps at most. With 9 by 9, their
/// instructions take about as long as one pass over the array.
constexpr std::int64_t most_separable_taps = 81;
/// A nest adds up so many runs in `f32`. Each addition may be half a unit off, and this is the most
/// that keeps the bound of `sum` whatever the data.
constexpr int most_narrow_runs = 16;
/// Two loads of 16 bytes of `f32`.
constexpr int points_an_unrolled_run = 8;
/// The product of so many `f32` is 0 or a normal `f64`: six take its exponent from -894 to 768.
constexpr std::int64_t most_factors_in_f64 = 6;

}  // namespace

struct Lowering::Reduction {
    NodeId id;
    Fold fold;
    Index row;                      ///< in the operand, with 0 for the reduced axes
    std::vector<std::size_t> axes;  ///< the reduced ones that are longer than 1
    Shape extents;
};

std::optional<DType> Lowering::short_product_type(const Node& node) const {
    const FoldParts parts(node);
    if (parts.combiner != Combiner::product || !is_float(node.dtype) ||
        node.kind != NodeKind::reduce)
        return std::nullopt;
    Size factors = tracer_.size(1);
    for (const std::int64_t axis : parts.axes) factors = factors * shapes_[parts.arrays[0]][axis];
    const std::optional<std::int64_t> count = factors.constant();
    if (count && *count <= 2) return node.dtype;
    if (count && *count <= most_factors_in_f64 && node.dtype == DType::f32) return DType::f64;
    return std::nullopt;
}

bool Lowering::keeps_exponent_apart(const Node& node) const {
    return FoldParts(node).combiner == Combiner::product && is_float(node.dtype) &&
           !short_product_type(node);
}

DType Lowering::state_type(const Node& node) const {
    if (const std::optional<DType> type = short_product_type(node)) return *type;
    const FoldParts parts(node);
    const Node& array = graph_[parts.arrays.back()];
    // A narrow extreme would be masked again after each choice.
    if (gives_position(parts.combiner) && size_of(array.dtype) < 4) return DType::i32;
    const bool counts = parts.combiner == Combiner::sum && array.dtype == DType::i64 &&
                        is_operation(array, Op::cast) &&
                        graph_[array.operands[0]].dtype == DType::boolean;
    return counts ? builder.kernel.index_type : array.dtype;
}

Fold Lowering::fold_of(NodeId id) {
    KernelBuilder& b = builder;
    const Node& node = graph_[id];
    const FoldParts parts(node);
    if (const RescaledGroup* group = group_of(id))
        return exponentials_of(*group).fold(b, node.dtype, node.dtype);
    const bool is_scan = node.kind == NodeKind::scan;
    Fold fold;
    if (parts.combiner != Combiner::custom) {
        const DType type = state_type(node);
        fold = parts.combiner == Combiner::recurrence ? recurrence_fold(b, type)
               : keeps_exponent_apart(node)           ? product_fold(b, type)
                                                      : standard_fold(b, parts.combiner, type);
        fold.is_scan = is_scan;
        return fold;
    }
    fold = {.identity = broadcast_values(parts.identity, {}),
            .earlier = broadcast_values(parts.earlier, {}),
            .later = broadcast_values(parts.later, {}),
            .combined = broadcast_values(parts.combined, {}),
            .is_scan = is_scan};
    if (is_scan) {
        // The user gives no identity, so the state says whether it holds any point.
        const std::uint64_t serial = std::uint64_t{id + 1} << fold_part_bits;
        const ValueId has_earlier = b.variable(DType::boolean, serial);
        const ValueId has_later = b.variable(DType::boolean, serial + 1);
        for (std::size_t i = 0; i < parts.arrays.size(); ++i) {
            fold.identity.push_back(b.number(0, b.dtype(fold.earlier[i])));
            fold.combined[i] = b.select(
                has_earlier, b.select(has_later, fold.combined[i], fold.earlier[i]), fold.later[i]);
        }
        fold.identity.push_back(b.constant(Scalar::of_bool(false)));
        fold.earlier.push_back(has_earlier);
        fold.later.push_back(has_later);
        fold.combined.push_back(b.apply(Op::bit_or, {has_earlier, has_later}));
    }
    fold.appended = fold.combined;
    return fold;
}

Values Lowering::point_state(const Node& node, const Index& index, const Affine& position,
                             const Index& first) {
    const FoldParts parts(node);
    Values state = broadcast_values(parts.arrays, index);
    if (keeps_exponent_apart(node)) return product_state(builder, state[0]);
    if (parts.combiner == Combiner::recurrence)
        return recurrence_state(builder, state[0], state[1]);
    if (parts.combiner != Combiner::custom) state[0] = builder.cast(state[0], state_type(node));
    if (gives_position(parts.combiner)) state.push_back(builder.value(position));
    if (parts.combiner == Combiner::custom && node.kind == NodeKind::scan)
        state.push_back(builder.constant(Scalar::of_bool(true)));
    if (parts.combiner != Combiner::deviation) return state;
    // Measured from the row's first element, the running mean keeps its digits on offset data.
    const ValueId shifted = builder.apply(Op::subtract, {state[0], value(parts.arrays[0], first)});
    return {builder.number(1, node.dtype), shifted, builder.number(0, node.dtype)};
}

Values Lowering::state_at(const Reduction& reduction, const Index& inner) {
    Index index = reduction.row;
    for (std::size_t i = 0; i < inner.size(); ++i) index[reduction.axes[i]] = inner[i];
    if (const RescaledGroup* group = group_of(reduction.id)) return rescaled_point(*group, index);
    return point_state(graph_[reduction.id], index, builder.flatten(inner, reduction.extents),
                       reduction.row);
}

/// Whether the device is busy with a team of threads for each row.
bool Lowering::has_enough_rows(std::span<const Axis> rows, bool is_last) const {
    const DeviceLimits& limits = fusion_.limits;
    const bool is_cpu = limits.kind == DeviceLimits::Kind::cpu;
    const std::int64_t enough =
        is_cpu ? (is_last ? 8 : 1024) : limits.processors * (is_last ? 1 : 64);
    return prefers(product(tracer_, extents_of(tracer_, rows)) >= enough);
}

/// Passes that depend on each other keep a row within one team of threads. That must not leave the
/// device idle.
bool Lowering::may_pass_twice(std::span<const Axis> rows, std::span<const Axis> inner,
                              bool is_last) const {
    const DeviceLimits& limits = fusion_.limits;
    const std::int64_t short_row =
        is_last ? cuda::longest_row_on_chip(limits, true) : limits.threads_per_block;
    return prefers(product(tracer_, extents_of(tracer_, inner)) <= short_row) ||
           has_enough_rows(rows, is_last);
}

bool Lowering::can_run_over(std::span<const Axis> axes, const Reduction& reduction) const {
    const Shape extents = extents_of(tracer_, axes);
    if (!has_split_axes_) return same_shape(extents, reduction.extents);
    return holds(product(tracer_, extents) == product(tracer_, reduction.extents));
}

/// Either the reduction adds axes to the kernel, or its result is broadcast back along some of the
/// kernel's own, as in softmax.
bool Lowering::claim_inner_axes(const Reduction& reduction, AxisSet used) {
    Kernel& kernel = builder.kernel;
    std::vector<Axis> rows;
    std::vector<Axis> rest;
    for (const Axis& axis : kernel.parallel) (has(used, axis) ? rows : rest).push_back(axis);
    if (reduction.id != root_ &&
        !prefers(product(tracer_, extents_of(tracer_, rows)) <= shapes_.elements(reduction.id)))
        return false;
    const Shape& operand = shapes_[graph_[reduction.id].operands[0]];
    inner_is_last_ =
        prefers(product(tracer_, std::span(operand).subspan(reduction.axes.back() + 1)) <= 4);
    if (rest.empty()) {
        if (reduction.id != root_ && fusion_.refusals.inner.contains(reduction.id)) return false;
        for (const Size extent : reduction.extents)
            kernel.inner.push_back(builder.new_axis(extent));
        return true;
    }
    if (!can_run_over(rest, reduction) || !may_pass_twice(rows, rest, inner_is_last_)) return false;
    kernel.parallel = rows;
    kernel.inner = rest;
    inner_is_in_domain_ = true;
    return true;
}

/// In a softmax of distances, the short sum of each distance is met first. It gives way, and the
/// kernel is lowered again, so that the distances need not be made twice.
bool Lowering::frees_inner_axes(const Reduction& reduction, AxisSet used) {
    const Kernel& kernel = builder.kernel;
    std::vector<Axis> rest = kernel.parallel;
    std::erase_if(rest, [&](const Axis& axis) { return has(used, axis); });
    const std::optional<std::int64_t> length = points_along(axis_set(kernel.inner)).constant();
    if (inner_is_in_domain_ || in_folds_ > 0 || kernel.inner.empty() || rest.empty() || !length ||
        *length > max_pinned_size || !can_run_over(rest, reduction))
        return false;
    bool frees = false;
    for (const NodeId unit : std::views::values(fold_units_)) {
        if (unit != root_ && graph_[unit].kind == NodeKind::reduce &&
            fusion_.cuts.is_expanding(FoldParts(graph_[unit]).arrays[0]))
            frees = fusion_.refusals.inner.insert(unit).second || frees;
    }
    is_stale = is_stale || frees;
    return frees;
}

Values Lowering::reduce_across_kernel(const Reduction& reduction) {
    Index inner;
    for (const Axis& axis : builder.kernel.inner) inner.push_back(builder.coordinate(axis));
    if (const Shape own = extents_of(tracer_, builder.kernel.inner);
        has_split_axes_ && !same_shape(own, reduction.extents))
        inner = builder.unflatten(builder.flatten(inner, own), reduction.extents);
    Fold fold = reduction.fold;
    const RescaledGroup* const group = group_of(reduction.id);
    const bool is_chained = group != nullptr && group->chain;
    if (is_chained) hopes.tiled.push_back(reduction.id);
    const Setting chained(in_chained_sum_, in_chained_sum_ || is_chained);
    const Setting depth(in_folds_, in_folds_ + 1);
    fold.inputs = state_at(reduction, inner);
    Values read = fold.inputs;
    for (const Values* part : {&fold.identity, &fold.combined})
        read.insert(read.end(), part->begin(), part->end());
    for (const ValueId id : needed_for(builder.kernel, read)) {
        if (builder[id].kind != ValueKind::folded ||
            builder.kernel.folds[fold_index(builder[id])].is_scan)
            continue;
        const bool scans = builder.kernel.scans();
        if (!scans && may_pass_twice(builder.kernel.parallel, builder.kernel.inner, inner_is_last_))
            break;
        for (auto [unit, end] = fold_units_.equal_range(fold_index(builder[id])); unit != end;
             ++unit) {
            fusion_.cuts.cut(
                unit->second,
                scans ? "a reduction beside a scan needs it"
                      : "another reduction needs it, and rows are too few and long for one launch");
            is_stale = true;
        }
    }
    return builder.add_fold(std::move(fold));
}

Values Lowering::reduce_unrolled(const Reduction& reduction, std::int64_t count) {
    unrolled_ *= count;
    ++nested_;
    std::vector<PointState> points;
    for (std::int64_t i = 0; i < count; ++i)
        points.push_back(
            {state_at(reduction, builder.unflatten(builder.fixed(i), reduction.extents))});
    --nested_;
    unrolled_ /= count;
    return fold_points(builder, reduction.fold, points);
}

ValueId Lowering::position_of(const Reduction& reduction, int depth) {
    return builder.variable(builder.kernel.index_type,
                            (std::uint64_t{reduction.id + 1} << fold_part_bits) + depth);
}

Values Lowering::nest_runs(const Reduction& reduction, Size count, const Values& run) {
    KernelBuilder& b = builder;
    const bool is_short = allows(count <= most_narrow_runs);
    Fold runs = (is_short ? std::nullopt : widened(b, reduction.fold)).value_or(reduction.fold);
    runs.inputs = cast_like(b, run, runs.identity);
    const ValueId passed = b.argument(count, b.kernel.index_type);
    return cast_like(b, add_nest(b, passed, position_of(reduction, 0), runs),
                     reduction.fold.identity);
}

/// A thread loads for itself, so each run is unrolled, and its loads can be wide.
Values Lowering::reduce_nested(const Reduction& reduction) {
    KernelBuilder& b = builder;
    const Size count = product(tracer_, reduction.extents);
    const bool is_even = allows(count % points_an_unrolled_run == 0);
    ++nested_;
    std::vector<PointState> points;
    for (int i = 0; i < points_an_unrolled_run; ++i) {
        const Affine position = b.affine(position_of(reduction, 0)) * points_an_unrolled_run + i;
        const Affine inside = is_even ? position : b.at_most(position, count - 1);
        points.push_back({state_at(reduction, b.unflatten(inside, reduction.extents))});
        if (!is_even) points.back().valid = b.less(position, count);
    }
    --nested_;
    return nest_runs(reduction, ceil_div(count, points_an_unrolled_run),
                     fold_points(b, reduction.fold, points));
}

/// One thread adds the terms in `f64`, and stops once the total is NaN too.
ValueId Lowering::mend(const Reduction& reduction, ValueId estimate) {
    KernelBuilder& b = builder;
    const Setting rarely(in_mending_, true);
    const Setting depth(nested_, nested_ + 1);
    const ValueId position = position_of(reduction, 0);
    const ValueId total =
        b.variable(DType::f64, (std::uint64_t{reduction.id + 1} << fold_part_bits) + 1);
    const ValueId term = state_at(reduction, b.unflatten(b.affine(position), reduction.extents))[0];
    const ValueId is_needed = b.apply(Op::isnan, {estimate});
    const ValueId is_open = b.apply(Op::bit_and, {is_needed, b.apply(Op::equal, {total, total})});
    const ValueId goes_on = b.apply(
        Op::bit_and, {is_open, b.less(b.affine(position), product(tracer_, reduction.extents))});
    const ValueId loop = b.add({ValueKind::loop,
                                DType::boolean,
                                {b.value(b.fixed(0)), b.number(0, DType::f64), position, total,
                                 b.value(b.affine(position) + 1),
                                 b.apply(Op::add, {total, b.cast(term, DType::f64)}), goes_on}});
    return b.select(is_needed,
                    b.cast(b.add({ValueKind::result, DType::f64, {loop}, 1}), b.dtype(estimate)),
                    estimate);
}

/// Each run is a nest of its own, as nest.hpp describes.
Values Lowering::reduce_for_tiles(const Reduction& reduction) {
    KernelBuilder& b = builder;
    const Size count = product(tracer_, reduction.extents);
    const Size runs = ceil_div(count, points_a_tile);
    Affine first = b.affine(position_of(reduction, 0)) * points_a_tile;
    Affine length = b.fixed(points_a_tile);
    if (!allows(count % points_a_tile == 0)) {
        const Affine end = first + tracer_.opaque(count - (runs - 1) * points_a_tile);
        first = b.at_least(end + -points_a_tile, 0);
        length = b.at_most(end, points_a_tile);
    }
    const ValueId point = position_of(reduction, 1);
    Fold points = reduction.fold;
    ++nested_;
    points.inputs = state_at(reduction, b.unflatten(first + b.affine(point), reduction.extents));
    --nested_;
    return nest_runs(reduction, runs, add_nest(b, b.value(length), point, points));
}

Size Lowering::points_along(AxisSet axes) const {
    Size points = tracer_.size(1);
    for (const auto* group : {&builder.kernel.parallel, &builder.kernel.inner}) {
        for (const Axis& axis : *group) {
            if (has(axes, axis)) points = points * builder.extent(axis);
        }
    }
    return points;
}

/// Whether one of the kernel's axes runs over several of the index's.
bool Lowering::is_reshaped(const Index& index) const {
    return std::ranges::any_of(index, [&](const Affine& coordinate) {
        return std::ranges::any_of(coordinate.terms, [&](const Affine::Term& term) {
            return builder[term.first].kind == ValueKind::apply &&
                   builder[term.first].op == Op::quotient;
        });
    });
}

/// Whether the reduction is a product that a fold takes point by point. Where the kernel has
/// further axes, that fold would have to be a second product.
bool Lowering::may_be_table(const Reduction& reduction, const Dependence& varies) {
    const Kernel& kernel = builder.kernel;
    const NodeId id = reduction.id;
    if (in_folds_ == 0 || nested_ > 0 || inner_is_in_domain_ || !varies.variables.empty() ||
        (varies.axes & axis_set(kernel.inner)) == 0 ||
        (varies.axes & axis_set(kernel.parallel)) == 0 || fusion_.refusals.tiled.contains(id))
        return false;
    const Size count = product(tracer_, reduction.extents);
    const bool is_pairing = fusion_.limits.kind == DeviceLimits::Kind::cpu
                                ? reduction.fold.kind == Fold::Kind::float_sum &&
                                      holds(count > max_pinned_size) &&
                                      fusion_.cuts.is_expanding(FoldParts(graph_[id]).arrays[0])
                                : fusion_.products.contains(id);
    if (!is_pairing || !holds(points_along(varies.axes) <= shapes_.elements(id))) return false;
    if (fusion_.limits.kind == DeviceLimits::Kind::cpu) return true;
    const Size features = points_along(axis_set(kernel.parallel) & ~varies.axes);
    const bool is_of_halves = fusion_.products.half_of(id) && holds(count >= max_pinned_size);
    if (features.is(1)) return is_of_halves;
    return (is_of_halves || in_chained_sum_ || holds(features > max_redundancy)) &&
           holds(count <= cuda::longest_chained_depth(fusion_.limits));
}

Values Lowering::reduce_as_table(const Reduction& reduction) {
    KernelBuilder& b = builder;
    hopes.tiled.push_back(reduction.id);
    const ValueId term = position_of(reduction, 0);
    const Setting depth(nested_, nested_ + 1);
    Fold terms = reduction.fold;
    terms.inputs = state_at(reduction, b.unflatten(b.affine(term), reduction.extents));
    return add_nest(b, b.argument(product(tracer_, reduction.extents), b.kernel.index_type), term,
                    terms);
}

std::optional<Values> Lowering::reduce(NodeId unit, NodeId id, const Index& index) {
    const Kernel& kernel = builder.kernel;
    const Shape& operand = shapes_[graph_[id].operands[0]];
    // A custom fold's own operands may hold reductions, which must not take this kernel's axes.
    ++nested_;
    Reduction reduction{id, fold_of(id), index};
    --nested_;
    for (const std::int64_t axis : FoldParts(graph_[id]).axes) {
        reduction.row.insert(reduction.row.begin() + axis, builder.fixed(0));
        if (operand[axis].is(1)) continue;
        reduction.axes.push_back(axis);
        reduction.extents.push_back(operand[axis]);
    }
    const Size count = product(tracer_, reduction.extents);
    if (count.is(0)) return reduction.fold.identity;
    if (count.is(1)) return state_at(reduction, {});
    note_magnitude(count);

    if (const std::optional<NodeId> estimate = FoldParts(graph_[id]).estimate) {
        if (nested_ > 0 || in_folds_ > 0) return std::nullopt;
        return Values{mend(reduction, value(*estimate, index))};
    }
    if (in_mending_) {
        if (!fusion_.products.contains(id) && !fusion_.cuts.is_expanding(id)) return std::nullopt;
        return reduce_nested(reduction);
    }

    const Dependence varies = builder.dependence(index);
    if (fusion_.ties.is_in_order(id)) return reduce_within_point(reduction, varies);
    const bool per_row = varies.variables.empty() && (varies.axes & axis_set(kernel.inner)) == 0;
    const RescaledGroup* const group = group_of(id);
    const bool is_chained = group != nullptr && group->chain;
    if (is_chained && is_reshaped(index)) return std::nullopt;
    // A strategy for products does a row's work once for all of its features.
    const AxisSet repeating =
        !hopes.tiled.empty() && in_folds_ == 0 ? varies.axes : axis_set(kernel.parallel);
    if (per_row && nested_ == 0 && !scans_ && kernel.folds.size() < max_folds &&
        (kernel.inner.empty() ? claim_inner_axes(reduction, varies.axes)
                              : can_run_over(kernel.inner, reduction) &&
                                    prefers(points_along(repeating) <= shapes_.elements(id)))) {
        if (id != root_ && is_reshaped(index) && fusion_.products.contains(id) &&
            prefers(points_along(varies.axes) >= shapes_.elements(id)))
            hopes.reshaped = id;
        Values state = reduce_across_kernel(reduction);
        fold_units_.emplace(fold_index(builder[state[0]]), unit);
        return state;
    }
    if (is_chained) return std::nullopt;
    if (per_row && nested_ == 0 && frees_inner_axes(reduction, varies.axes))
        return reduction.fold.identity;
    return may_be_table(reduction, varies) ? reduce_as_table(reduction)
                                           : reduce_within_point(reduction, varies);
}

/// Whether it is a short filter along one axis, and the kernel's own is one along another. A
/// thread's neighbouring rows then share most of its results.
bool Lowering::is_first_filter(const Reduction& reduction) const {
    const Kernel& kernel = builder.kernel;
    if (fusion_.limits.kind != DeviceLimits::Kind::cuda || kernel.parallel.size() < 2 ||
        kernel.inner.size() != 1 || inner_is_in_domain_ || unrolled_ > 1)
        return false;
    const auto runs_along = [&](const Affine& coordinate, std::span<const Axis> axes) {
        return std::ranges::any_of(coordinate.terms, [&](const Affine::Term& term) {
            return builder[term.first].kind == ValueKind::axis && term.second.is(1) &&
                   std::ranges::count(axes, builder[term.first].immediate, &Axis::id) > 0;
        });
    };
    const auto slides = [&](const Affine& coordinate) {
        return runs_along(coordinate, kernel.inner) &&
               runs_along(coordinate, std::span(kernel.parallel).last(2));
    };
    const std::optional<std::int64_t> taps =
        (product(tracer_, reduction.extents) * builder.extent(kernel.inner[0])).constant();
    return taps && *taps <= most_separable_taps && std::ranges::any_of(reduction.row, slides) &&
           fusion_.cuts.is_expanding(FoldParts(graph_[reduction.id]).arrays[0]);
}

std::optional<Values> Lowering::reduce_within_point(const Reduction& reduction,
                                                    const Dependence& varies) {
    const Kernel& kernel = builder.kernel;
    const NodeId id = reduction.id;
    const Size count = product(tracer_, reduction.extents);
    const bool per_row = (varies.axes & axis_set(kernel.inner)) == 0;
    const Size times =
        points_along(axis_set(kernel.parallel) | (per_row ? 0 : axis_set(kernel.inner))) *
        unrolled_;
    if (!varies.variables.empty() || kernel.values.size() > max_values_to_unroll ||
        !(prefers(times <= shapes_.elements(id) * max_redundancy) || is_first_filter(reduction))) {
        return std::nullopt;
    }
    if (count.constant() && *count.constant() <= max_pinned_size)
        return reduce_unrolled(reduction, *count.constant());
    if (fusion_.ties.is_in_order(id)) return reduce_nested(reduction);
    // A table over all pairs of rows and points, such as of their distances, need not be stored if
    // a strategy can share its operands among the pairs.
    if (fusion_.limits.kind == DeviceLimits::Kind::cuda && !fusion_.limits.is_generic && !per_row &&
        unrolled_ == 1 && !inner_is_in_domain_ && !kernel.parallel.empty() &&
        !fusion_.refusals.shared.contains(id) &&
        fusion_.cuts.is_expanding(FoldParts(graph_[id]).arrays[0])) {
        hopes.shared.push_back(id);
        return holds(count <= std::max(cuda::longest_unrolled_nest(fusion_.limits), points_a_tile))
                   ? reduce_unrolled(reduction, pin(count))
                   : reduce_for_tiles(reduction);
    }
    if (fusion_.cuts.is_expanding(id)) return reduce_nested(reduction);
    return std::nullopt;
}

Values Lowering::reduce_groups(NodeId id, Index index) {
    const Node& node = graph_[id];
    const Setting depth(nested_, nested_ + 1);
    Fold fold = fold_of(id);
    const Size length = shapes_[node.operands[0]][0];
    if (length.is(0)) return fold.identity;
    note_magnitude(length * 2 + shapes_[id][0]);
    note_magnitude(fusion_.storage.place(*FoldParts(node).offsets).span);
    index[0] = builder.coordinate(builder.kernel.inner.emplace_back(builder.new_axis(length)));
    fold.inputs = point_state(node, index, index[0], index);
    return builder.add_fold(std::move(fold));
}

ValueId Lowering::folded(NodeId unit, NodeId fold, std::size_t part, const Index& index) {
    const bool is_scan = graph_[fold].kind == NodeKind::scan;
    const std::size_t earlier_tables = hopes.tiled.size();
    const std::optional<Values> state = is_scan ? scan(fold, index)
                                        : graph_[fold].kind == NodeKind::reduce
                                            ? reduce(unit, fold, index)
                                            : reduce_groups(fold, index);
    if (!state) {
        // What a stale kernel could not hold, the next may.
        if (is_stale) return builder.number(0, graph_[unit].dtype);
        fusion_.cuts.cut(unit, is_scan
                                   ? "a scan is used other than along its axis, element for element"
                                   : "a reduction is used over other axes than its own");
        return load(unit, index);
    }
    if (fusion_.ties.is_made_once(fold)) {
        const bool is_table =
            std::ranges::count(std::span(hopes.tiled).subspan(earlier_tables), fold) > 0;
        const bool is_by_tiles = is_table && fusion_.limits.kind == DeviceLimits::Kind::cuda &&
                                 fusion_.products.contains(fold) && fusion_.products.half_of(fold);
        using enum Making::Way;
        makings.push_back({unit, in_mending_ ? mending : is_by_tiles ? tiles : own});
    }
    if (const RescaledGroup* group = group_of(fold))
        return rescaled_result(*group, fold, *state, index);
    if (keeps_exponent_apart(graph_[fold])) return product_result(builder, *state);
    switch (FoldParts(graph_[fold]).combiner) {
        case Combiner::recurrence: return builder.cast((*state)[0], graph_[fold].dtype);
        case Combiner::argmin:
        case Combiner::argmax: return builder.cast((*state)[1], DType::i64);
        // A mean that is not finite makes the result NaN, even of a single element.
        case Combiner::deviation:
            return builder.apply(
                Op::add, {(*state)[2], builder.apply(Op::subtract, {(*state)[1], (*state)[1]})});
        case Combiner::sum:
        case Combiner::product: return builder.cast((*state)[0], graph_[fold].dtype);
        case Combiner::minimum:
        case Combiner::maximum:
        case Combiner::replace:
        case Combiner::custom: break;
    }
    return (*state)[part];
}

}  // namespace gk::plan
