// A GPU's atomics come in any order, which shows in a float sum. So such a scatter is seen as rows
// of terms that keys send to bins, and is done in one of the ways of `Method`.
#include <algorithm>
#include <cstdint>

#include "compiler/ir/groups.hpp"
#include "compiler/plan/expand/exact_sums.hpp"
#include "compiler/plan/expand/expansion.hpp"
#include "compiler/plan/expand/tuning.hpp"

namespace gk::plan {
namespace {

using namespace ir;

enum class Method : std::uint8_t {
    masks,          ///< a reduction for each bin, which leaves out the other bins' rows
    exact_totals,   ///< see exact_sums.hpp
    sorted_groups,  ///< the rows in the order of their keys, reduced by offsets
    sorted_runs,    ///< the same by a scan, whose last element for each key is scattered
};

struct Choice {
    Method method;
    DType result;      ///< sorted groups are added in this type
    DType key;         ///< of keys that are sorted
    int few_bins = 0;  ///< for masks
};

/// A scatter's axes, as those that its keys stand for and those that it takes whole.
struct Axes {
    Attributes bins, columns;       ///< of the base
    Attributes rows, term_columns;  ///< of the terms
};

/// The axis of `rank` along which the positions count 0, 1, ... through `size`.
std::optional<int> counting_axis(const Expandable& segment, NodeId position, Size size, int rank) {
    const Node& node = segment.graph[position];
    const bool is_moved = node.kind == NodeKind::rearrange;
    const NodeId vector = is_moved ? source_of(node) : position;
    if (segment.graph[vector].kind != NodeKind::iota || !same_shape(segment.shapes[vector], {size}))
        return std::nullopt;
    if (!is_moved) return rank - 1;
    const AxisSpan axes = RearrangeParts(node).axes;
    const auto own = std::ranges::find(axes, 0);
    if (own == axes.end()) return std::nullopt;
    return rank - static_cast<int>(axes.end() - own);
}

Axes axes_of(const Expandable& segment, const ScatterParts& parts, int rank) {
    Axes axes;
    const Shape& base = segment.shapes[parts.base];
    for (int axis = 0; axis < std::ssize(base); ++axis) {
        const std::optional<int> own =
            counting_axis(segment, parts.positions[axis], base[axis], rank);
        const auto varies_too = [&](const NodeId& other) {
            const Shape& shape = segment.shapes[other];
            const std::int64_t place = *own - (rank - std::ssize(shape));
            return &other != &parts.positions[axis] && place >= 0 && !shape[place].is(1);
        };
        const bool is_whole = own && std::ranges::count(axes.term_columns, *own) == 0 &&
                              std::ranges::none_of(parts.guard_and_positions, varies_too);
        (is_whole ? axes.columns : axes.bins).push_back(axis);
        if (is_whole) axes.term_columns.push_back(*own);
    }
    for (int axis = 0; axis < rank; ++axis) {
        if (std::ranges::count(axes.term_columns, axis) == 0) axes.rows.push_back(axis);
    }
    return axes;
}

template <typename Sizes>
Sizes picked(const Sizes& sizes, const Attributes& axes) {
    Sizes some;
    for (const std::int64_t axis : axes) some.push_back(sizes[axis]);
    return some;
}

Attributes joined(Attributes first, const Attributes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// The f32 that the node is a cast of, or else the node itself.
NodeId narrowed(const Graph& graph, NodeId id) {
    const Node& node = graph[id];
    const bool widens = is_operation(node, Op::cast) && node.dtype == DType::f64 &&
                        graph[node.operands[0]].dtype == DType::f32;
    return widens ? node.operands[0] : id;
}

bool is_zeros(const GraphBuilder& g, NodeId id) {
    while (is_view(g[id].kind)) id = source_of(g[id]);
    const std::optional<Scalar> known = g.constant_of(id);
    return known && known->bits == 0;
}

class Scatter {
public:
    /// The node's operands are those of the builder.
    Scatter(GraphBuilder& g, const Node& node, const Axes& axes, const Choice& choice)
        : g_(g), parts_(node), axes_(axes), choice_(choice), base_sizes_(g.shape(parts_.base)) {
        const NodeId all = g.stretch(parts_.values, Nodes(parts_.guard_and_positions.begin(),
                                                          parts_.guard_and_positions.end()));
        const Nodes sizes = g.shape(all);
        row_sizes_ = picked(sizes, axes.rows);
        rank_ = g.rank(all);
        rows_ = g.product(row_sizes_);
        bins_ = g.product(picked(base_sizes_, axes.bins));
        NodeId key = g.integer(0);
        for (const std::int64_t axis : axes.bins) {
            const NodeId earlier =
                g.is(key, 0) ? key : g.apply(Op::multiply, {key, base_sizes_[axis]});
            key = g.apply(Op::add, {earlier, parts_.positions[axis]});
        }
        keys_ = for_each_row(key);
        guard_ = for_each_row(parts_.guard);
        const NodeId values = g.broadcast(narrowed(g.program.graph, parts_.values), sizes);
        terms_ = g.reshape(g.rearrange(values, joined(axes.rows, axes.term_columns)),
                           {rows_, g.product(picked(base_sizes_, axes.columns))});
    }

    NodeId result() {
        switch (choice_.method) {
            case Method::masks: return onto_base(masked());
            case Method::exact_totals:
                return onto_base(exact_sums(g_, terms_, keys_, guard_, bins_));
            case Method::sorted_groups: return onto_base(grouped());
            case Method::sorted_runs: return scattered_runs();
        }
        unexpected(g_[parts_.base]);
    }

private:
    NodeId for_each_row(NodeId x) {
        const NodeId arranged = g_.rearrange(g_.expand(x, rank_ - g_.rank(x)), axes_.rows);
        return g_.reshape(g_.broadcast(arranged, row_sizes_), {rows_});
    }

    /// Takes [bins, columns].
    NodeId onto_base(NodeId totals) {
        const DType type = choice_.result;
        const Attributes order = joined(axes_.bins, axes_.columns);
        Attributes back(order.size());
        for (std::size_t i = 0; i < order.size(); ++i)
            back[order[i]] = static_cast<std::int64_t>(i);
        totals = g_.rearrange(g_.reshape(totals, picked(base_sizes_, order)), back);
        const NodeId base = parts_.base;
        if (parts_.combiner != Combiner::sum)
            return g_.apply(operation_of(parts_.combiner), {base, totals});
        if (is_zeros(g_, base)) return g_.cast(totals, type);
        totals = g_.cast(totals, g_.dtype(base));
        // A -0 that gets no term stays as it is.
        const NodeId is_kept = g_.apply(Op::equal, {totals, g_.number(0, g_.dtype(base))});
        return g_.cast(g_.select(is_kept, base, g_.apply(Op::add, {base, totals})), type);
    }

    NodeId masked() {
        const DType type = g_.dtype(parts_.base);
        const Combiner combiner = parts_.combiner;
        const NodeId nothing = g_.identity(combiner, type);
        const NodeId keys = g_.cast(guarded_keys(), DType::i32);
        Nodes totals;
        for (int bin = 0; bin < choice_.few_bins; ++bin) {
            const NodeId is_here =
                g_.along(g_.apply(Op::equal, {keys, g_.number(bin, DType::i32)}), 0, 2);
            const NodeId own = g_.select(is_here, g_.cast(terms_, type), nothing);
            totals.push_back(g_.expand(g_.reduce(own, combiner, {0}), 1));
        }
        return g_.concat(totals, 0);
    }

    /// A row that does not count goes to a bin after the last.
    NodeId guarded_keys() {
        return g_.is(parts_.guard, 1) ? keys_ : g_.select(guard_, keys_, bins_);
    }
    NodeId key_limit() {
        return g_.apply(Op::add, {bins_, g_.integer(g_.is(parts_.guard, 1) ? 0 : 1)});
    }

    Sorted sorted() {
        const Sorted narrow = g_.sort(g_.cast(guarded_keys(), choice_.key), {.limit = key_limit()});
        return {g_.cast(narrow.keys, DType::i64), narrow.positions};
    }

    NodeId grouped() {
        const auto [keys, order] = sorted();
        const NodeId terms = g_.cast(take_rows(g_, terms_, order), choice_.result);
        const NodeId one = g_.integer(1);
        // Keys in order are counted without a miss in the cache for each.
        const NodeId offsets = g_.slice(offsets_by_key(g_, keys, key_limit()), 0, g_.integer(0),
                                        one, g_.apply(Op::add, {bins_, one}));
        return g_.group_reduce(terms, Combiner::sum, offsets);
    }

    NodeId base_as_result() {
        if (is_zeros(g_, parts_.base))
            return g_.broadcast(g_.number(0, choice_.result), base_sizes_);
        const NodeId given = narrowed(g_.program.graph, parts_.base);
        return g_.dtype(given) == choice_.result ? given : g_.cast(parts_.base, choice_.result);
    }

    NodeId scattered_runs() {
        const auto [keys, order] = sorted();
        const NodeId one = g_.integer(1);
        const NodeId padded = g_.pad(keys, 0, one, one, PadMode::constant, g_.integer(-1));
        const auto differs_from = [&](int neighbour) {
            return g_.apply(Op::not_equal,
                            {keys, g_.slice(padded, 0, g_.integer(1 + neighbour), one, rows_)});
        };
        const NodeId running = g_.scan(g_.cast(take_rows(g_, terms_, order), DType::f64),
                                       Combiner::sum, 0, g_.along(differs_from(-1), 0, 2));
        Nodes sizes = picked(base_sizes_, axes_.columns);
        sizes.insert(sizes.begin(), rows_);
        const int rank = static_cast<int>(sizes.size());
        Nodes positions(base_sizes_.size());
        NodeId rest = keys;
        for (std::size_t i = axes_.bins.size(); i-- > 0;) {
            const NodeId size = base_sizes_[axes_.bins[i]];
            positions[axes_.bins[i]] = g_.along(g_.apply(Op::modulo, {rest, size}), 0, rank);
            rest = g_.apply(Op::floor_divide, {rest, size});
        }
        for (int i = 1; i < rank; ++i)
            positions[axes_.columns[i - 1]] = g_.along(g_.iota(sizes[i]), i, rank);
        const NodeId is_total = g_.both(differs_from(1), g_.apply(Op::less, {keys, bins_}));
        // Each place gets one total, so the base need not be widened.
        return g_.scatter_once(base_as_result(),
                               g_.cast(g_.reshape(running, sizes), choice_.result),
                               g_.along(is_total, 0, rank), positions);
    }

    GraphBuilder& g_;
    ScatterParts parts_;
    const Axes& axes_;
    Choice choice_;
    Nodes base_sizes_, row_sizes_;
    int rank_ = 0;                 ///< of the terms as they were given
    NodeId rows_ = 0, bins_ = 0;   ///< how many there are
    NodeId keys_ = 0, guard_ = 0;  ///< vectors
    NodeId terms_ = 0;             ///< [rows, columns]
};

std::optional<Method> method_for(const Node& node, DType term, Size rows, Size bins, Size columns) {
    using Tuning = ExpansionTuning;
    if (allows(rows <= 1)) return std::nullopt;
    const bool order_shows = ScatterParts(node).combiner == Combiner::sum && is_float(node.dtype) &&
                             node.math != MathMode::fast;
    if (allows(bins <= Tuning::few_bins) && (order_shows || allows(rows >= Tuning::many_terms)))
        return Method::masks;
    if (!order_shows) return std::nullopt;
    const Size terms = rows * columns;
    const bool has_long_rows =
        allows(columns >= Tuning::sorted_columns) && allows(terms >= Tuning::sorted_terms);
    const Size room = max(terms * Tuning::totals_a_term, Tuning::table_bytes / size_of(DType::i64));
    if (!has_long_rows && allows(bins * columns * bands_of(term) <= room))
        return Method::exact_totals;
    return allows(bins <= rows * Tuning::sparse_bins) ? Method::sorted_groups : Method::sorted_runs;
}

}  // namespace

Expansion expand_scatter(const Expandable& segment, NodeId id) {
    const Graph& graph = segment.graph;
    // A sum of f32 is a cast of one in f64. Where it is sorted, it need not be stored in f64 first.
    const DType type = graph[id].dtype;
    const bool narrows = is_operation(graph[id], Op::cast) && type == DType::f32;
    const Node& node = graph[narrows ? graph[id].operands[0] : id];
    if (node.kind != NodeKind::scatter || segment.limits.kind != DeviceLimits::Kind::cuda)
        return {};
    const ScatterParts parts(node);
    if (parts.combiner == Combiner::replace) return {};

    const Shape terms = segment.shapes.common(node, parts.guard_and_positions);
    const Shape& base = segment.shapes[parts.base];
    const auto is_zero = [](Size size) { return size.is(0); };
    if (terms.empty() || base.empty() || std::ranges::any_of(terms, is_zero) ||
        std::ranges::any_of(base, is_zero))
        return {};
    const Axes axes = axes_of(segment, parts, static_cast<int>(terms.size()));
    const auto count = [&](const Shape& shape, const Attributes& some) {
        return product(*base[0].tracer, picked(shape, some));
    };
    const Size bins = count(base, axes.bins);
    const DType term = graph[narrowed(graph, parts.values)].dtype;
    const std::optional<Method> method =
        method_for(node, term, count(terms, axes.rows), bins, count(base, axes.columns));
    const bool is_sorted = method == Method::sorted_groups || method == Method::sorted_runs;
    if (!method || (narrows && (!is_sorted || term != DType::f32))) return {};
    Choice choice{*method, type, allows(bins < INT32_MAX) ? DType::u32 : DType::i64};
    if (method == Method::masks) choice.few_bins = static_cast<int>(pin(bins));
    return [=, &node](GraphBuilder& g, NodeSpan copies) {
        Node copy = node;
        for (NodeId& operand : copy.operands) operand = copies[operand];
        return Scatter(g, copy, axes, choice).result();
    };
}

}  // namespace gk::plan
