// The one kernel form, which every schedule on every device prints.
//
// A kernel has parallel axes and inner axes. A *row* is one point of the parallel axes. Folds
// combine a value over a row's inner points, and later work may use their results: softmax is a
// fold, a fold and a store. An elementwise kernel is the case with no inner axis. A further
// reduction within a point's work is a *nest*, which owns its axis.
//
// The body is a graph of scalar values with no order but that operands precede their users. Every
// load is in bounds at every point of the domain, so a printer may compute a value wherever its
// operands are known. The one side effect of a value is a `position`'s report of a bad index.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/tape.hpp"

namespace gk::ir {

using ValueId = std::uint32_t;
using BufferId = std::uint32_t;

/// What stands for a coordinate that is out of range.
enum class Confinement : std::uint8_t {
    any,  ///< what is read there goes unused
    nearest,
    // For these two it is less than one size out.
    reflected,
    wrapped,
};

/// Each kind lists its (operands), and the meaning of its `immediate`.
enum class ValueKind : std::uint8_t {
    constant,  ///< the bits of a Scalar
    argument,  ///< an ExprId: a host scalar, passed at launch
    axis,      ///< the id of an Axis: the coordinate along it
    apply,     ///< (operands of `op`...)
    /// (offset, then pairs of a factor and a term): the offset plus the products, in the index
    /// type. It never overflows. The offset and the factors are constants or arguments.
    affine,
    /// (x, size) a Confinement: x where it is a coordinate among `size`, and elsewhere one that is.
    confined,
    /// (offset in elements) a BufferId. With `lanes` above 1 it is an aligned run of that many
    /// elements, which only `lane` may use.
    load,
    lane,  ///< (a wide load) which of its elements
    /// (i64 index, i64 size, guard) the number of its fault site, times two, plus 1 if negatives
    /// count from the end. As NodeKind::position, but giving the index type.
    position,
    /// (x, others...): x, placed only where the others are known. That keeps a position's check
    /// alive, or a load within the loop that fills its buffer.
    after,
    /// A serial number: bound by a `loop`, a `nest` or a Fold. Copies of a loop share their
    /// variables.
    variable,
    /// A serial number: once scheduled, a value that the strategy's own statements supply.
    given,
    /// (k initial values, k variables, k next values, condition) 1 if it heeds a request to stop.
    /// It is used only by `result`.
    loop,
    nest,    ///< (see NestParts): a fold over an axis of its own. It is used only by `result`.
    result,  ///< (a loop or a nest) which part of its state, after the last pass
    folded,  ///< (the fold's inputs...) the fold's index times 2^16, plus which part of its state
};

struct Value {
    ValueKind kind = ValueKind::constant;
    DType dtype = DType::i64;
    std::vector<ValueId> operands;
    std::uint64_t immediate = 0;
    Op op = Op::cast;
    MathMode math = MathMode::standard;
    int lanes = 1;

    bool operator==(const Value&) const = default;
};

inline constexpr int fold_part_bits = 16;

struct Axis {
    std::uint32_t id = 0;
    ExprId extent = 0;  ///< at least 1: empty work is never launched
};

/// A state of k scalars, and how two states merge. `combined` and `appended` depend on nothing that
/// varies but the variables `earlier` and `later`.
struct Fold {
    enum class Kind : std::uint8_t {
        general,
        float_sum,     ///< long serial runs of f32 must go through an f64 total to stay accurate
        deviation,     ///< (count, mean, sum of squared distances): a batch needs no merging
        exponentials,  ///< likewise; see exponential_folds.hpp
        exponentials_apart,  ///< those, with the points at the top kept apart
        position,            ///< (extreme, where it is): a batch counts from its own first point
    };

    Kind kind = Kind::general;
    std::vector<ValueId> inputs;    ///< the state of one inner point alone
    std::vector<ValueId> identity;  ///< depends on no axis
    std::vector<ValueId> earlier;
    std::vector<ValueId> later;
    /// Right in any order for a reduction. For a scan, `earlier` must be the earlier.
    std::vector<ValueId> combined;
    /// The same, or cheaper, where all of `later`'s points follow `earlier`'s in loop order.
    std::vector<ValueId> appended;
    /// A scan's `folded` values differ by inner point: they cover the points before this one. Its
    /// kernel has one inner axis. There, only a sink for each row may use a reduction, and no scan
    /// uses a fold.
    bool is_scan = false;
    /// Once scheduled: the state of a thread's point in the ragged end of its row, if there is one.
    std::vector<ValueId> leftover;
    std::optional<ValueId> rate;  ///< of exponentials: an argument or a constant

    [[nodiscard]] bool sums_exponentials() const {
        return kind == Kind::exponentials || kind == Kind::exponentials_apart;
    }
    /// A scheduled scan takes several states from each thread, one after the other in `inputs`.
    [[nodiscard]] std::size_t pieces() const { return inputs.size() / identity.size(); }
    bool operator==(const Fold&) const = default;
};

struct Sink {
    enum class Kind : std::uint8_t {
        store,    ///< writes `values` from `offset` on: one, or an aligned run
        scatter,  ///< where `guard` holds, merges one value into `offset` by `combiner`, atomically
        /// Adds one value to a sum over a batch of rows. The buffer has a row of such sums for each
        /// batch, and `offset` is a place in that. The strategy chooses which rows make a batch.
        tally,
        fault,  ///< where `guard` holds, reports fault site number `site`
    };

    enum class When : std::uint8_t {
        each_point,
        per_row,
        leftover,   ///< once scheduled: once a thread, for the ragged end of the work
        per_batch,  ///< once scheduled: after a thread's last row
    };

    Kind kind = Kind::store;
    When when = When::each_point;
    BufferId buffer = 0;
    ValueId offset = 0;
    std::vector<ValueId> values;
    std::optional<ValueId> guard;
    Combiner combiner = Combiner::replace;
    std::uint32_t site = 0;
};

struct Kernel {
    DType index_type = DType::i32;  ///< of axes and offsets: i32 or i64
    /// Index arithmetic has numbers up to this power of two as literals. Others are arguments, so
    /// that sizes share compiled code.
    std::int64_t max_literal = 64;
    std::vector<Axis> parallel;  ///< outermost first; none means one row
    std::vector<Axis> inner;     ///< outermost first; there are some exactly when there are folds
    std::vector<Value> values;
    std::vector<Fold> folds;  ///< each after those that it uses
    std::vector<Sink> sinks;
    std::vector<SiteId> sites;  ///< by ValueId: what each value was first made for

    [[nodiscard]] bool scans() const { return std::ranges::any_of(folds, &Fold::is_scan); }
    [[nodiscard]] bool only_scans() const { return std::ranges::all_of(folds, &Fold::is_scan); }
    [[nodiscard]] bool has_point_sinks() const {
        return std::ranges::count(sinks, Sink::When::each_point, &Sink::when) > 0;
    }
    [[nodiscard]] SiteId site_of(ValueId id) const {
        return id < sites.size() ? sites[id] : no_site;
    }
};

}  // namespace gk::ir
