#include "compiler/check/groups.hpp"

#include <cstdint>
#include <numeric>

#include "compiler/check/indexing.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"
#include "compiler/ir/groups.hpp"

namespace gk::check {
namespace {

using ir::Combiner;

bool is_given(const Value& value) { return value.as<None>() == nullptr; }

Array integer_vector(Context& cx, const Value& value, std::string_view name) {
    const Array vector = settle(cx, as_array(cx, value, name));
    if (is_float(vector.type.dtype)) {
        cx.fail(ErrorKind::type,
                fmt::format("expected integers as {}, found {}", name, to_string(vector.type)),
                "cast with i64(...)");
    }
    if (vector.rank != 1) {
        cx.fail(ErrorKind::rank,
                fmt::format("{} must be a vector, and this has rank {}", name, vector.rank));
    }
    return vector.type.dtype == DType::boolean ? cast(cx, vector, DType::u8) : vector;
}

}  // namespace

bool Grouping::is_given() const {
    return check::is_given(offsets) || check::is_given(by) || check::is_given(groups);
}

Groups::Groups(Context& cx, NodeId x, const Grouping& grouping)
    : cx_(cx), g_(cx.graph), is_member_(g_.boolean(true)) {
    if (is_given(grouping.offsets) && (is_given(grouping.by) || is_given(grouping.groups)))
        cx.fail(ErrorKind::argument,
                "groups come from 'offsets', or from 'by' and 'groups', not both");
    if (is_given(grouping.by) != is_given(grouping.groups)) {
        cx.fail(ErrorKind::argument, "'by' and 'groups' go together",
                "write by=keys, groups=n, for keys from 0 to n - 1");
    }
    if (g_.rank(x) == 0) cx.fail(ErrorKind::rank, "a scalar has no rows to form groups of");
    length_ = g_.dim(x, 0);
    if (is_given(grouping.offsets)) {
        take_offsets(integer_vector(cx, grouping.offsets, "'offsets'"));
    } else {
        take_keys(integer_vector(cx, grouping.by, "'by'"), grouping.groups);
    }
}

void Groups::take_offsets(const Array& offsets) {
    const NodeId zero = g_.integer(0);
    const NodeId one = g_.integer(1);
    const NodeId given = g_.dim(offsets.node, 0);
    cx_.require(g_.apply(Op::greater, {given, zero}), ErrorKind::shape,
                "n groups take n + 1 offsets, and there are none");
    cx_.require(g_.apply(Op::less_equal, {given, g_.integer(INT32_MAX)}), ErrorKind::limit,
                "there must be fewer than 2^31 offsets, not {}", {given});
    offsets_ = offsets.node;
    count_ = g_.apply(Op::subtract, {given, one});

    const NodeId all = g_.cast(offsets.node, DType::i64);
    const NodeId before =
        g_.slice(g_.pad(all, 0, one, zero, ir::PadMode::constant, zero), 0, zero, one, given);
    cx_.assert_all(
        g_.both(g_.apply(Op::less_equal, {before, all}), g_.apply(Op::less_equal, {all, length_})),
        "offsets must lie from 0 to len(x), and never descend");
    if (!cx_.in_fn()) return;
    const NodeId group = g_.apply(Op::subtract, {numbers(), one});
    is_member_ =
        g_.both(g_.apply(Op::less_equal, {zero, group}), g_.apply(Op::less, {group, count_}));
    keys_ = g_.select(is_member_, group, zero);
}

void Groups::take_keys(const Array& keys, const Value& groups) {
    count_ = shape_argument(cx_, cx_.untyped(integer_argument(cx_, groups, "'groups'")))[0];
    const Nodes lengths{g_.dim(keys.node, 0), length_};
    cx_.require(g_.apply(Op::equal, lengths), ErrorKind::shape,
                "'by' has {} keys, and the array {} rows", lengths);
    ir::Node position = g_[checked_position(cx_, keys, count_, false)];
    position.text = "key";
    keys_ = g_.add(std::move(position));
}

NodeId Groups::bounds(int side) const {
    return g_.cast(g_.slice(*offsets_, 0, g_.integer(side), g_.integer(1), count_), DType::i64);
}

NodeId Groups::numbers() const {
    return offsets_ ? offsets_reached(g_, *offsets_, length_)
                    : g_.apply(Op::add, {*keys_, g_.integer(1)});
}

NodeId Groups::offsets() const { return offsets_ ? *offsets_ : offsets_by_key(g_, *keys_, count_); }

NodeId Groups::in_order(NodeId x) const {
    return offsets_ ? x : take_rows(g_, x, g_.sort(*keys_, {.limit = count_}).positions);
}

NodeId Groups::sorted(NodeId x) const {
    const int rank = g_.rank(x);
    ir::Attributes axes(rank);
    std::iota(axes.begin(), axes.end() - 1, 1);
    const NodeId rows = g_.rearrange(x, axes);
    const auto taken = [&](NodeId array, NodeId places) {
        Nodes positions;
        for (int axis = 0; axis + 1 < rank; ++axis)
            positions.push_back(g_.along(g_.iota(g_.dim(rows, axis)), axis, rank));
        positions.push_back(places);
        return g_.gather(array, positions);
    };
    // The second sort is stable, so it keeps the order that the first has made.
    const ir::Sorted by_value = g_.sort(rows);
    const NodeId limit = g_.apply(Op::add, {count_, g_.integer(2)});
    const NodeId groups = g_.gather(numbers(), Nodes{by_value.positions});
    const NodeId ordered = taken(by_value.keys, g_.sort(groups, {.limit = limit}).positions);
    return g_.pad(ordered, rank - 1, g_.integer(0), g_.integer(1), ir::PadMode::constant,
                  g_.number(0, g_.dtype(x)));
}

NodeId Groups::sizes(int rank) const {
    const NodeId vector = offsets_ ? g_.apply(Op::subtract, {bounds(1), bounds(0)})
                                   : count_by_key(g_, *keys_, count_);
    return g_.along(vector, 0, rank);
}

NodeId Groups::at_rows(NodeId of_groups) const {
    return offsets_ ? ir::at_rows(g_, of_groups, numbers()) : take_rows(g_, of_groups, *keys_);
}

NodeId Groups::scattered(NodeId x, Combiner combiner, NodeId start, NodeId guard) const {
    // Atomics work on 32 bits and more.
    const DType type = g_.dtype(x);
    const DType atomic = size_of(type) < 4 ? DType::i32 : type;
    Nodes sizes = g_.shape(x);
    sizes[0] = count_;
    const NodeId base = g_.broadcast(g_.cast(start, atomic), sizes);
    if (g_.rank(is_member_) > 0) guard = g_.both(guard, g_.along(is_member_, 0, g_.rank(x)));
    return g_.cast(
        g_.scatter(base, combiner, g_.cast(x, atomic), guard, row_positions(g_, base, *keys_)),
        type);
}

NodeId Groups::combined(NodeId x, Combiner combiner) const {
    // No atomic multiplies, and the order would show in the result.
    if (!keys_ || (combiner == Combiner::product && !cx_.in_fn()))
        return g_.group_reduce(in_order(x), combiner, offsets());
    return scattered(x, combiner, g_.identity(combiner, g_.dtype(x)), g_.boolean(true));
}

NodeId Groups::position_of(NodeId x, Combiner combiner) const {
    const int rank = g_.rank(x);
    if (!keys_) {
        const NodeId found = g_.apply(
            Op::maximum, {g_.group_reduce(x, combiner, *offsets_), g_.along(bounds(0), 0, rank)});
        return g_.select(g_.apply(Op::greater, {sizes(rank), g_.integer(0)}), found, length_);
    }
    const NodeId best =
        combined(x, combiner == Combiner::argmin ? Combiner::minimum : Combiner::maximum);
    NodeId is_best = g_.apply(Op::equal, {x, at_rows(best)});
    if (is_float(g_.dtype(x))) is_best = g_.either(is_best, g_.apply(Op::isnan, {x}));
    const NodeId rows = g_.broadcast(g_.along(g_.iota(length_), 0, rank), g_.shape(x));
    return scattered(rows, Combiner::minimum, length_, is_best);
}

/// In two passes, which keeps the digits of offset data.
NodeId Groups::deviation(NodeId x) const {
    const DType type = g_.dtype(x);
    const NodeId precise = g_.cast(x, DType::f64);
    const NodeId count =
        g_.cast(g_.apply(Op::maximum, {sizes(g_.rank(x)), g_.integer(1)}), DType::f64);
    const NodeId mean = g_.apply(Op::divide, {combined(precise, Combiner::sum), count});
    const NodeId distances = g_.cast(g_.apply(Op::subtract, {precise, at_rows(mean)}), type);
    const NodeId squares = combined(g_.apply(Op::multiply, {distances, distances}), Combiner::sum);
    if (type != DType::f64) return squares;
    // Only beside f64 does the mean's own rounding show, and this takes it out again.
    const NodeId excess = g_.stop_gradient(combined(distances, Combiner::sum));
    const NodeId surplus = g_.apply(Op::multiply, {excess, g_.apply(Op::divide, {excess, count})});
    const NodeId result = g_.apply(Op::subtract, {squares, surplus});
    const NodeId zero = g_.number(0, type);
    return g_.select(g_.apply(Op::less, {result, zero}), zero, result);
}

NodeId Groups::reduce(NodeId x, Combiner combiner) const {
    if (combiner == Combiner::deviation) return deviation(x);
    return gives_position(combiner) ? position_of(x, combiner) : combined(x, combiner);
}

void Groups::require_all_rows() const {
    const auto is_at = [&](NodeId place, NodeId value) {
        const NodeId one = g_.integer(1);
        return g_.apply(Op::equal,
                        {g_.cast(g_.slice(*offsets_, 0, place, one, one), DType::i64), value});
    };
    cx_.assert_all(g_.both(is_at(g_.integer(0), g_.integer(0)), is_at(count_, length_)),
                   "a scan's offsets must run from 0 to len(x)");
}

NodeId Groups::restarts(int rank) const {
    require_all_rows();
    return g_.along(group_starts(g_, *offsets_, length_), 0, rank);
}

NodeId Groups::scan(NodeId x, Combiner combiner) const {
    const int rank = g_.rank(x);
    if (!cx_.in_fn()) return g_.scan(x, combiner, 0, restarts(rank));
    // Each element of a fn's array is worked out by itself, from those that count towards it.
    require_all_rows();
    const auto compared = [&](Op op, NodeId vector) {
        return g_.apply(op, {g_.along(vector, 1, rank + 1), g_.along(vector, 0, rank + 1)});
    };
    const NodeId counts =
        g_.both(compared(Op::equal, *keys_), compared(Op::less_equal, g_.iota(length_)));
    return g_.reduce(g_.select(counts, g_.expand(x, 1), g_.identity(combiner, g_.dtype(x))),
                     combiner, {1});
}

}  // namespace gk::check
