// Makes one kernel of a stored node: each array is a function of its index, composed into its user
// down to the nodes that are loaded.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/exponential_folds.hpp"
#include "compiler/ir/folds.hpp"
#include "compiler/plan/device_limits.hpp"
#include "compiler/plan/fuse/products.hpp"
#include "compiler/plan/fuse/rescaling.hpp"
#include "compiler/plan/fuse/split_domain.hpp"
#include "compiler/plan/fuse/storage.hpp"
#include "compiler/plan/fuse/ties.hpp"
#include "compiler/plan/schedule/scheduler.hpp"
#include "support/stop_signal.hpp"

namespace gk::plan {

/// The reductions that a kernel holds only in the hope of a strategy that suits them.
struct Hopes {
    std::vector<ir::NodeId> shared;  ///< their operands are to be shared among pairs
    std::vector<ir::NodeId> tiled;   ///< they are to be products of tiles
    /// A product whose axes the kernel's own cut across. It may need a kernel to itself.
    std::optional<ir::NodeId> reshaped;
};

/// What has come to nothing, so that a kernel is lowered again without it.
struct Refusals {
    /// The reductions of those hopes.
    std::set<ir::NodeId> shared;
    std::set<ir::NodeId> tiled;
    /// Short ones that took a kernel's inner axes from a reduction that needed them more.
    std::set<ir::NodeId> inner;
    /// By stored node: the id of an axis that its kernel cannot take forwards, for a scan runs
    /// back.
    std::map<ir::NodeId, std::uint32_t> forwards;
};

/// What all the kernels of one segment are lowered from.
struct Fusion {
    const ir::Graph& graph;
    const Shapes& shapes;
    Cuts& cuts;
    Storage& storage;
    ir::Tracer& tracer;
    const DeviceLimits& limits;
    const Products& products;
    const Rescaling& rescaling;
    Ties& ties;
    Refusals& refusals;
    const Target& target;
    const StopSignal& stop;
};

class Lowering {
public:
    /// `root` is computed here though it is stored. The kernel's axes start as those of `domain`.
    Lowering(const Fusion& fusion, ir::NodeId root, const ir::Shape& domain, ir::DType index_type);

    ir::KernelBuilder builder;
    ir::Index point;  ///< in the domain
    std::set<ir::SiteId> sites;
    /// Some index does not fit 32 bits.
    bool needs_wide_index = false;
    /// A node has been cut that this kernel has already computed, so it must be lowered again.
    bool is_stale = false;
    Hopes hopes;
    std::vector<Making> makings;
    /// If set, it may give an input's element in place of a load.
    std::function<std::optional<ir::ValueId>(ir::NodeId input, const ir::Index&)> read_input;

    /// For a kernel over the domain's extents: makes `point` an index of the array itself.
    void join_axes(const SplitDomain& domain);
    ir::ValueId value(ir::NodeId id, const ir::Index& index);
    /// The node's element at an index of a shape that it broadcasts to.
    ir::ValueId broadcast_value(ir::NodeId id, const ir::Index& index);
    /// Part 0 or 1 of a complex node's element, or the whole of a real one.
    ir::ValueId part(ir::NodeId id, const ir::Index& index, int which);
    /// Of an element of the stored node.
    ir::Affine offset(ir::NodeId id, const ir::Index& index);
    ir::Affine offset(const Placement& placement, const ir::Index& index);
    /// The coordinates that position nodes give, and `x` made to keep their checks.
    ir::Index positions(std::span<const ir::NodeId> nodes, const ir::Index& index,
                        ir::Values& checks);
    ir::ValueId checked(ir::ValueId x, const ir::Values& checks);
    /// Adds a sink that happens at each point of the domain.
    void add_sink(ir::Sink sink);
    /// The same as `value`, but it gives the kernel no fold.
    ir::ValueId value_within_point(ir::NodeId id, const ir::Index& index);
    [[nodiscard]] bool reduces_last_axes() const { return inner_is_last_; }

private:
    void note_magnitude(ir::Size magnitude);
    ir::ValueId load(ir::NodeId id, const ir::Index& index);
    ir::ValueId compute(ir::NodeId id, const ir::Index& index);
    ir::Values broadcast_values(std::span<const ir::NodeId> nodes, const ir::Index& index);
    ir::ValueId elementwise(ir::NodeId id, const ir::Index& index);
    [[nodiscard]] bool is_clipped(const ir::PositionParts& parts) const;
    ir::ValueId position(ir::NodeId id, const ir::Index& index);
    ir::ValueId loop_result(ir::ValueId loop, std::size_t part, ir::DType type);
    ir::ValueId random(ir::Op op, ir::ValueId seed, ir::ValueId position);

    // lower_views.cpp
    ir::ValueId rearrange(const ir::RearrangeParts& parts, const ir::Index& index);
    ir::ValueId reshape(ir::NodeId id, const ir::Index& index);
    ir::ValueId slice(const ir::SliceParts& parts, ir::Index index);
    ir::ValueId windows(const ir::WindowsParts& parts, ir::Index index);
    ir::ValueId concat(const ir::ConcatParts& parts, ir::Index index);
    ir::ValueId pad(const ir::PadParts& parts, ir::Index index);
    ir::ValueId update(const ir::Node& node, const ir::Index& index);
    ir::ValueId gather(const ir::Node& node, const ir::Index& index);
    [[nodiscard]] ir::Size shift_of(const ir::PadParts& parts) const;
    /// A choice by where an element lies, which a schedule may settle for some of its points.
    ir::ValueId by_place(ir::ValueId condition, ir::ValueId a, ir::ValueId b);
    ir::ValueId is_within(const ir::Affine& coordinate, ir::Size size);

    // lower_folds.cpp
    static constexpr std::size_t max_folds = 16;
    struct Reduction;
    /// `unit` is the fold's own node, or one `result` of a custom fold.
    ir::ValueId folded(ir::NodeId unit, ir::NodeId fold, std::size_t part, const ir::Index& index);
    /// The type in which a product of a few floats cannot leave the range on its way.
    [[nodiscard]] std::optional<ir::DType> short_product_type(const ir::Node& node) const;
    /// As any other product of floats does. See ir/product_folds.hpp.
    [[nodiscard]] bool keeps_exponent_apart(const ir::Node& node) const;
    [[nodiscard]] ir::DType state_type(const ir::Node& node) const;
    ir::Fold fold_of(ir::NodeId id);
    ir::Values point_state(const ir::Node& node, const ir::Index& index, const ir::Affine& position,
                           const ir::Index& first);
    ir::Values state_at(const Reduction& reduction, const ir::Index& inner);
    std::optional<ir::Values> reduce(ir::NodeId unit, ir::NodeId id, const ir::Index& index);
    /// Whether those axes can stand for the reduced ones.
    [[nodiscard]] bool can_run_over(std::span<const ir::Axis> axes,
                                    const Reduction& reduction) const;
    bool claim_inner_axes(const Reduction& reduction, ir::AxisSet used);
    bool frees_inner_axes(const Reduction& reduction, ir::AxisSet used);
    [[nodiscard]] bool has_enough_rows(std::span<const ir::Axis> rows, bool is_last) const;
    [[nodiscard]] bool may_pass_twice(std::span<const ir::Axis> rows,
                                      std::span<const ir::Axis> inner, bool is_last) const;
    ir::Values reduce_across_kernel(const Reduction& reduction);
    ir::Values reduce_unrolled(const Reduction& reduction, std::int64_t count);
    /// The variable of the reduction's outer nest, at depth 0, or of its inner one.
    ir::ValueId position_of(const Reduction& reduction, int depth);
    /// The state of that many runs, given that of one.
    ir::Values nest_runs(const Reduction& reduction, ir::Size count, const ir::Values& run);
    ir::Values reduce_nested(const Reduction& reduction);
    ir::ValueId mend(const Reduction& reduction, ir::ValueId estimate);
    ir::Values reduce_for_tiles(const Reduction& reduction);
    [[nodiscard]] bool is_first_filter(const Reduction& reduction) const;
    std::optional<ir::Values> reduce_within_point(const Reduction& reduction,
                                                  const ir::Dependence& varies);
    [[nodiscard]] ir::Size points_along(ir::AxisSet axes) const;
    [[nodiscard]] bool is_reshaped(const ir::Index& index) const;
    bool may_be_table(const Reduction& reduction, const ir::Dependence& varies);
    ir::Values reduce_as_table(const Reduction& reduction);
    /// As if all the rows were one group. Its strategy sees to the offsets.
    ir::Values reduce_groups(ir::NodeId id, ir::Index index);

    // lower_scans.cpp
    [[nodiscard]] const ir::Axis* axis_of(const ir::Affine& coordinate,
                                          std::span<const ir::Axis> axes, bool backwards) const;
    void turn_round(const ir::Affine& coordinate);
    [[nodiscard]] bool may_scan_beside_reductions() const;
    std::optional<ir::Values> scan(ir::NodeId id, const ir::Index& index);

    // lower_sorts.cpp
    ir::ValueId sorted(ir::NodeId id, const ir::Index& index);

    // lower_rescaled.cpp
    [[nodiscard]] const RescaledGroup* group_of(ir::NodeId reduction) const;
    ir::Exponentials exponentials_of(const RescaledGroup& group);
    ir::ValueId multiplied(std::optional<ir::ValueId> first, const Product& factors,
                           const ir::Index& index, ir::DType type);
    ir::Values rescaled_point(const RescaledGroup& group, const ir::Index& index);
    /// Of the group's maximum or one of its sums, at an index of that reduction's result.
    ir::ValueId rescaled_result(const RescaledGroup& group, ir::NodeId id, const ir::Values& state,
                                ir::Index index);

    const Fusion& fusion_;
    const ir::Graph& graph_;
    const Shapes& shapes_;
    ir::Tracer& tracer_;
    ir::NodeId root_;
    std::map<std::pair<ir::NodeId, ir::Values>, ir::ValueId> memo_;
    std::map<ir::ValueId, std::optional<ir::Values>> unrolled_loops_;
    bool inner_is_in_domain_ = false;  ///< so that sinks happen at each inner point
    bool inner_is_last_ = false;       ///< among the axes of what is reduced
    bool has_split_axes_ = false;
    bool scans_ = false;           ///< along an axis of the domain
    std::int64_t unrolled_ = 1;    ///< how often the present work is repeated by unrolling
    int nested_ = 0;               ///< in how many reductions of a single thread it lies
    int in_folds_ = 0;             ///< in how many of the kernel's folds' inputs
    bool in_chained_sum_ = false;  ///< one of those is a rescaled sum with features
    bool in_mending_ = false;      ///< the present work is hardly ever done
    std::multimap<std::size_t, ir::NodeId> fold_units_;
};

}  // namespace gk::plan
