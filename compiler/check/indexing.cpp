#include "compiler/check/indexing.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/check/lists.hpp"
#include "compiler/check/storing.hpp"
#include "compiler/check/types.hpp"
#include "compiler/ir/groups.hpp"

namespace gk::check {
namespace {

using Kind = Selector::Kind;

/// A run-time position picks from a list this long on the host.
constexpr std::size_t max_host_choice = 64;

using ir::Range;

bool is_mask(const Selector& selector) {
    return selector.kind == Kind::index && selector.index.type.dtype == DType::boolean;
}

bool takes_axis(const Selector& selector) {
    return selector.kind == Kind::index || selector.kind == Kind::slice;
}

/// The ellipsis is followed by the whole slices that it stands for.
Selectors for_every_axis(Context& cx, Selectors selectors, int rank) {
    const auto given = std::ranges::count_if(selectors, takes_axis);
    if (given > rank) {
        cx.fail(ErrorKind::rank, fmt::format("{} {} too many for an array of rank {}", given,
                                             given == 1 ? "index is" : "indices are", rank));
    }
    const auto ellipses = std::ranges::count(selectors, Kind::ellipsis, &Selector::kind);
    if (ellipses > 1) cx.fail(ErrorKind::syntax, "an index has at most one '...'");
    const auto at = std::ranges::find(selectors, Kind::ellipsis, &Selector::kind);
    selectors.insert(at + ellipses, rank - given, Selector{});
    return selectors;
}

NodeId as_i64(Context& cx, const Array& index) {
    if (!is_integer(index.type.dtype)) {
        const bool is_bool = index.type.dtype == DType::boolean;
        cx.fail(ErrorKind::type,
                is_bool
                    ? "a mask is the only index, over the leading axes"
                    : fmt::format("expected integers as an index, found {}", to_string(index.type)),
                is_bool ? "" : "divide with //, or cast with i64(...)");
    }
    ir::GraphBuilder& g = cx.graph;
    if (index.type.dtype != DType::u64) return g.cast(index.node, DType::i64);
    return g.cast(g.apply(Op::minimum, {index.node, g.constant({DType::u64, INT64_MAX})}),
                  DType::i64);
}

NodeId host_position(Context& cx, const Array& index, NodeId size) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId given = cx.on_host(as_i64(cx, index));
    const NodeId zero = g.integer(0);
    const NodeId position =
        g.select(g.apply(Op::less, {given, zero}), g.apply(Op::add, {given, size}), given);
    cx.require(
        g.both(g.apply(Op::greater_equal, {position, zero}), g.apply(Op::less, {position, size})),
        ErrorKind::index, "index {} is out of range for an axis of size {}", {given, size});
    return position;
}

/// Python's slices. A start that is known to be positive stays as written, for the planner to see.
Range range_of(Context& cx, const Selector& slice, NodeId size) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId zero = g.integer(0);
    const NodeId one = g.integer(1);
    if (!slice.start && !slice.stop && !slice.step) return {zero, one, size};
    const NodeId step = slice.step.value_or(one);
    cx.require(g.apply(Op::not_equal, {step, zero}), ErrorKind::value,
               "a slice's step cannot be 0");
    const NodeId forward = g.apply(Op::greater, {step, zero});
    const NodeId least = g.select(forward, zero, g.integer(-1));
    const NodeId most = g.apply(Op::add, {size, least});
    const auto bound = [&](std::optional<NodeId> given, NodeId missing, bool may_overshoot) {
        if (!given) return missing;
        const NodeId from_end = g.apply(Op::maximum, {g.apply(Op::add, {*given, size}), least});
        const NodeId from_start = may_overshoot ? *given : g.apply(Op::minimum, {*given, most});
        return g.select(g.apply(Op::less, {*given, zero}), from_end, from_start);
    };
    const NodeId start = bound(slice.start, g.select(forward, least, most), g.is(forward, 1));
    const NodeId stop = bound(slice.stop, g.select(forward, most, least), false);
    const NodeId count = g.apply(
        Op::negate, {g.apply(Op::floor_divide, {g.apply(Op::subtract, {start, stop}), step})});
    return {start, step, g.apply(Op::maximum, {count, zero})};
}

/// Indexes a list element by element, so that it stays untyped, constant or on the host.
std::optional<Array> read_list(Context& cx, const Array& list, const Selectors& selectors) {
    ir::GraphBuilder& g = cx.graph;
    Elements elements = *list.elements;
    std::size_t axis = 0;
    for (const Selector& selector : selectors) {
        if (selector.kind == Kind::ellipsis) continue;
        if (selector.kind == Kind::new_axis) {
            elements.shape.insert(elements.shape.begin() + axis++, 1);
            continue;
        }
        const std::int64_t size = elements.shape[axis];
        const bool is_index = selector.kind == Kind::index;
        if (elements.items.empty() || (is_index && !selector.index.host)) return std::nullopt;
        const bool is_known = is_index && g.constant_of(selector.index.node);
        if (is_index && !is_known &&
            (!g.is(cx.guard, 1) || elements.items.size() > max_host_choice)) {
            return std::nullopt;
        }
        if (is_known && !g.is(cx.guard, 1)) {
            const __int128 given =
                exact_value(g.constant_of(selector.index.node)->cast(DType::i64));
            if (given < -size || given >= size) return std::nullopt;
        }
        const Range range = is_index ? Range{host_position(cx, selector.index, g.integer(size)),
                                             g.integer(1), g.integer(1)}
                                     : range_of(cx, selector, g.integer(size));
        const auto start = g.constant_of(range.start);
        const auto step = g.constant_of(range.step);
        const auto count = g.constant_of(range.count);
        if (!step || !count || (!start && !is_index)) return std::nullopt;

        const std::int64_t inner =
            std::accumulate(elements.shape.begin() + axis + 1, elements.shape.end(),
                            std::int64_t{1}, std::multiplies());
        const auto pick = [&](std::int64_t first, std::int64_t i) {
            if (start) {
                const std::int64_t position = start->as_int() + i * step->as_int();
                return elements
                    .items[first + std::clamp<std::int64_t>(position, 0, size - 1) * inner];
            }
            NodeId chosen = elements.items[first];
            for (std::int64_t other = 1; other < size; ++other) {
                chosen = g.select(g.apply(Op::equal, {range.start, g.integer(other)}),
                                  elements.items[first + other * inner], chosen);
            }
            return chosen;
        };
        Nodes picked;
        for (std::int64_t outer = 0; outer < std::ssize(elements.items); outer += size * inner) {
            for (std::int64_t i = 0; i < count->as_int(); ++i) {
                for (std::int64_t j = 0; j < inner; ++j) picked.push_back(pick(outer + j, i));
            }
        }
        elements.items = std::move(picked);
        if (is_index) {
            elements.shape.erase(elements.shape.begin() + axis);
        } else {
            elements.shape[axis++] = count->as_int();
        }
    }
    return list_of(cx, std::move(elements), list.type);
}

void require_mask_shape(Context& cx, const Array& base, const Array& mask) {
    ir::GraphBuilder& g = cx.graph;
    if (mask.rank > base.rank) {
        cx.fail(ErrorKind::rank, fmt::format("a mask of rank {} cannot index an array of rank {}",
                                             mask.rank, base.rank));
    }
    for (int axis = 0; axis < mask.rank; ++axis) {
        const Nodes sizes{g.dim(mask.node, axis), g.dim(base.node, axis)};
        cx.require(g.apply(Op::equal, sizes), ErrorKind::shape,
                   fmt::format("along axis {} the mask has size {{}}, and the array {{}}", axis),
                   sizes);
    }
}

/// One pass sends each chosen row to its place, which a running count gives, and finds the total.
Array read_masked(Context& cx, const Array& base, const Array& mask) {
    ir::GraphBuilder& g = cx.graph;
    require_mask_shape(cx, base, mask);
    Nodes sizes = g.shape(base.node);
    const NodeId rows = g.product(std::span(sizes).first(mask.rank));
    sizes.erase(sizes.begin(), sizes.begin() + mask.rank);
    sizes.insert(sizes.begin(), rows);
    const NodeId chosen = g.reshape(mask.node, {rows});
    const NodeId values = g.reshape(base.node, sizes);
    const NodeId zero = g.integer(0);
    const NodeId one = g.integer(1);

    const NodeId counted = g.scan(g.cast(chosen, DType::i64), ir::Combiner::sum, 0);
    const NodeId is_last = g.apply(Op::equal, {g.iota(rows), g.apply(Op::subtract, {rows, one})});
    const NodeId total = g.scatter(g.broadcast(zero, {one}), ir::Combiner::replace, counted,
                                   is_last, Nodes{g.broadcast(zero, {one})});
    const NodeId places = g.apply(Op::maximum, {g.apply(Op::subtract, {counted, one}), zero});
    const NodeId packed = g.pack(sizes, values, chosen, places);
    const NodeId count = cx.on_host(g.rearrange(total, {}));
    return cx.array(g.slice(packed, 0, zero, one, count), base.type);
}

/// NumPy's rule: the index arrays' axes stand where those did if they are adjacent, else first.
/// The selectors' slices are taken to be whole.
Nodes gathered_positions(Context& cx, NodeId x, const Selectors& selectors) {
    ir::GraphBuilder& g = cx.graph;
    const auto is_index = [](const Selector& s) { return s.kind == Kind::index; };
    const auto makes_axis = [](const Selector& s) {
        return s.kind == Kind::slice || s.kind == Kind::new_axis;
    };
    const auto first = std::ranges::find_if(selectors, is_index);
    const bool adjacent =
        std::none_of(std::find_if_not(first, selectors.end(), is_index), selectors.end(), is_index);
    int block_rank = 0;
    for (const Selector& selector : selectors)
        block_rank = std::max(block_rank, selector.index.rank);
    const auto before =
        static_cast<int>(adjacent ? std::count_if(selectors.begin(), first, makes_axis) : 0);
    const auto after = static_cast<int>(std::ranges::count_if(selectors, makes_axis)) - before;
    const int rank = before + block_rank + after;

    Nodes positions;
    int made = 0;
    for (const Selector& selector : selectors) {
        const int axis = static_cast<int>(positions.size());
        if (is_index(selector)) {
            Array index = selector.index;
            index.node = g.expand(index.node, after, index.rank);
            const NodeId position = checked_position(cx, index, g.dim(x, axis));
            positions.push_back(g.expand(position, std::max(rank - g.rank(position), 0)));
        } else if (selector.kind == Kind::slice) {
            positions.push_back(
                g.along(g.iota(g.dim(x, axis)), made < before ? made : made + block_rank, rank));
        }
        made += makes_axis(selector) ? 1 : 0;
    }
    return positions;
}

NodeId read_view(Context& cx, NodeId x, const Selectors& selectors) {
    ir::GraphBuilder& g = cx.graph;
    const bool gathers = std::ranges::any_of(selectors, [&](const Selector& s) {
        return s.kind == Kind::index && (!s.index.host || !g.is(cx.guard, 1) || cx.in_fn());
    });
    const Nodes sizes = g.shape(x);
    ir::Attributes axes;
    int axis = 0;
    for (const Selector& selector : selectors) {
        if (selector.kind == Kind::new_axis) axes.push_back(-1);
        if (selector.kind == Kind::slice) {
            const auto [start, step, count] = range_of(cx, selector, sizes[axis]);
            x = g.slice(x, axis, start, step, count);
            axes.push_back(axis);
        } else if (selector.kind == Kind::index && !gathers) {
            x = g.slice(x, axis, host_position(cx, selector.index, sizes[axis]), g.integer(1),
                        g.integer(1));
        }
        axis += takes_axis(selector) ? 1 : 0;
    }
    return gathers ? g.gather(x, gathered_positions(cx, x, selectors)) : g.rearrange(x, axes);
}

/// Of the elements of some positions, which broadcast together: whether no later one has the same
/// place among those sizes. Each place learns the greatest number that is sent to it.
NodeId is_last_at_its_place(ir::GraphBuilder& g, const Nodes& positions, const Nodes& sizes) {
    const Nodes shape = g.shape(g.stretch(positions[0], positions));
    const NodeId number =
        g.apply(Op::add, {g.reshape(g.iota(g.product(shape)), shape), g.integer(1)});
    const NodeId last = g.scatter(g.broadcast(g.integer(0), sizes), ir::Combiner::maximum, number,
                                  g.boolean(true), positions);
    return g.apply(Op::equal, {g.gather(last, positions), number});
}

/// The value without the axes that it has beyond `rank`, which must have the size 1.
NodeId within_rank(Context& cx, NodeId value, int rank) {
    ir::GraphBuilder& g = cx.graph;
    ir::Attributes kept;
    for (int axis = 0; axis < g.rank(value); ++axis) {
        if (axis >= g.rank(value) - rank) {
            kept.push_back(axis);
            continue;
        }
        const NodeId size = g.dim(value, axis);
        cx.require(g.apply(Op::equal, {size, g.integer(1)}), ErrorKind::shape,
                   "the value has an axis of size {} that the replaced part lacks", {size});
    }
    return g.rearrange(value, kept);
}

/// Through integer arrays.
NodeId scattered(Context& cx, NodeId base, const Selectors& selectors, NodeId value,
                 EqualIndices equal) {
    ir::GraphBuilder& g = cx.graph;
    Selectors per_axis = selectors;
    std::erase_if(per_axis, std::not_fn(takes_axis));
    NodeId sliced = base;
    std::vector<Range> ranges(per_axis.size());
    for (int axis = 0; axis < std::ssize(per_axis); ++axis) {
        if (per_axis[axis].kind != Kind::slice) continue;
        const auto [start, step, count] = ranges[axis] =
            range_of(cx, per_axis[axis], g.dim(base, axis));
        sliced = g.slice(sliced, axis, start, step, count);
    }
    Nodes positions = gathered_positions(cx, sliced, selectors);
    Nodes indices;
    Nodes sizes;
    for (int axis = 0; axis < std::ssize(per_axis); ++axis) {
        NodeId& position = positions[axis];
        if (per_axis[axis].kind == Kind::slice) {
            position = g.apply(Op::add, {ranges[axis].start,
                                         g.apply(Op::multiply, {position, ranges[axis].step})});
        } else {
            indices.push_back(position);
            sizes.push_back(g.dim(base, axis));
        }
    }
    const NodeId count = g.product(g.shape(g.stretch(indices[0], indices)));
    cx.require_if_needed(g.either(g.apply(Op::equal, {count, g.integer(0)}),
                                  g.apply(Op::greater, {g.product(sizes), g.integer(0)})),
                         ErrorKind::index, "every index is out of range for an axis of size 0");
    const NodeId is_last = is_last_at_its_place(g, indices, sizes);
    if (equal == EqualIndices::refused) {
        cx.assert_all(is_last,
                      "two of these indices are equal, so only one of their changes would count; "
                      "to add them all, write x = scatter_add(x, index, values)");
    }
    return g.scatter(base, ir::Combiner::replace, within_rank(cx, value, g.rank(is_last)), is_last,
                     positions);
}

NodeId replaced(Context& cx, const Array& base, const Selectors& selectors, const Array& value,
                EqualIndices equal) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId part = value.node;
    if (selectors.size() == 1 && is_mask(selectors[0])) {
        const Array& mask = selectors[0].index;
        require_mask_shape(cx, base, mask);
        if (value.rank != 0) {
            cx.fail(ErrorKind::rank, "through a mask, only a scalar can be assigned",
                    "write x = where(mask, y, x)");
        }
        const NodeId aligned = g.expand(mask.node, base.rank - mask.rank, mask.rank);
        return g.select(aligned, part, base.node);
    }

    const Selectors all = for_every_axis(cx, selectors, base.rank);
    // Halves that need no rounding are replaced as they are stored, which can be done in place.
    const bool as_stored = round_half(cx, base).node == base.node;
    const DType type = as_stored ? base.type.dtype : g.dtype(base.node);
    const NodeId kept = g.cast(base.node, type);
    if (std::ranges::any_of(all, [](const Selector& s) { return s.index.rank > 0; }))
        return g.cast(scattered(cx, kept, all, g.cast(part, type), equal), working_type(type));

    // The value's axes line up with the part's from the end; those beyond must have size 1.
    int value_axis =
        value.rank - static_cast<int>(std::ranges::count(all, Kind::slice, &Selector::kind) +
                                      std::ranges::count(all, Kind::new_axis, &Selector::kind));
    const auto require_single = [&](int axis) {
        if (axis < 0) return;
        const NodeId size = g.dim(part, axis);
        cx.require(g.apply(Op::equal, {size, g.integer(1)}), ErrorKind::shape,
                   "the value has an axis of size {} that the replaced part lacks", {size});
    };
    for (int axis = 0; axis < value_axis; ++axis) require_single(axis);

    std::vector<Range> ranges;
    ir::Attributes value_axes;
    std::optional<NodeId> is_chosen;
    for (const Selector& selector : all) {
        if (selector.kind == Kind::new_axis) require_single(value_axis++);
        if (!takes_axis(selector)) continue;
        const auto axis = static_cast<int>(value_axes.size());
        const NodeId size = g.dim(base.node, axis);
        const bool is_slice = selector.kind == Kind::slice;
        if (is_slice) {
            ranges.push_back(range_of(cx, selector, size));
        } else if (!cx.in_fn()) {
            ranges.push_back({host_position(cx, selector.index, size), g.integer(1), g.integer(1)});
        } else {
            // Each element of a call has its own position, so it chooses among all.
            ranges.push_back({g.integer(0), g.integer(1), size});
            const NodeId is_here = g.apply(Op::equal, {g.along(g.iota(size), axis, base.rank),
                                                       checked_position(cx, selector.index, size)});
            is_chosen = is_chosen ? g.both(*is_chosen, is_here) : is_here;
        }
        value_axes.push_back(is_slice ? std::max(value_axis++, -1) : -1);
    }
    const NodeId aligned = g.rearrange(part, value_axes);
    const NodeId updated =
        g.cast(g.update(kept, g.cast(aligned, type), ranges), working_type(type));
    return is_chosen ? g.select(*is_chosen, updated, base.node) : updated;
}

void refuse_single_element(const Context& cx, const Array& base, const Selectors& selectors) {
    if (!cx.in_fn() || base.rank > 0 || std::ranges::none_of(selectors, takes_axis)) return;
    cx.fail(ErrorKind::rank, "a fn sees one element of this, which cannot be indexed",
            "annotate the parameter with its shape, as in table: T[n], to pass it whole");
}

}  // namespace

NodeId checked_position(Context& cx, const Array& index, NodeId size, bool from_end) {
    return cx.graph.position(as_i64(cx, index), size, cx.guard, from_end);
}

Array read_part(Context& cx, const Array& base, const Selectors& selectors) {
    refuse_single_element(cx, base, selectors);
    if (selectors.size() == 1 && is_mask(selectors[0]))
        return read_masked(cx, settle(cx, base), selectors[0].index);

    const Selectors all = for_every_axis(cx, selectors, base.rank);
    if (base.elements) {
        if (std::optional<Array> part = read_list(cx, base, all)) return *part;
    }
    Array part = cx.array(read_view(cx, base.node, all), base.type);
    part.constant =
        base.constant && std::ranges::all_of(selectors, [](const Selector& s) {
            return s.kind == Kind::index ? s.index.constant : !s.start && !s.stop && !s.step;
        });
    const bool has_index_array =
        std::ranges::any_of(selectors, [](const Selector& s) { return s.index.rank > 0; });
    return has_index_array ? settle(cx, part) : part;
}

Array replace_part(Context& cx, const Array& given, const Selectors& selectors, const Array& value,
                   EqualIndices equal) {
    refuse_single_element(cx, given, selectors);
    return store_into(cx, given, value, [&](const Array& base, const Array& part) {
        return replaced(cx, base, selectors, part, equal);
    });
}

}  // namespace gk::check
