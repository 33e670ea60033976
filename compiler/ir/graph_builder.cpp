#include "compiler/ir/graph_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/ir/hash.hpp"

namespace gk::ir {
namespace {

auto sameness_of(const Node& node) {
    return std::tie(node.kind, node.dtype, node.op, node.math, node.operands, node.attributes,
                    node.text);
}

std::uint32_t key_of(BlockId block, const Node& node) {
    return Hash(block, node.kind, node.dtype, node.op, node.operands, node.attributes).key();
}

Attributes first_axes(int count) {
    Attributes axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Nodes joined(std::initializer_list<NodeSpan> lists) {
    Nodes all;
    for (const NodeSpan list : lists) all.insert(all.end(), list.begin(), list.end());
    return all;
}

Attributes fold_attributes(Combiner combiner, const Attributes& axes) {
    Attributes attributes{static_cast<std::int64_t>(combiner)};
    attributes.insert(attributes.end(), axes.begin(), axes.end());
    return attributes;
}

/// The fold, with its offsets or its restarts if it has any.
Node bounded(Node fold, std::optional<NodeId> bounds) {
    if (!bounds) return fold;
    fold.operands.push_back(*bounds);
    if (fold.kind == NodeKind::scan) fold.attributes.push_back(1);
    return fold;
}

}  // namespace

std::optional<Scalar> GraphBuilder::constant_of(NodeId id) const {
    const Node& node = program.graph[id];
    if (node.kind != NodeKind::constant) return std::nullopt;
    return constant_value(node);
}

bool GraphBuilder::is(NodeId id, double value) const {
    const std::optional<Scalar> known = constant_of(id);
    return known && known->cast(DType::f64).as_float() == value;
}

NodeId GraphBuilder::add(Node node) {
    Graph& graph = program.graph;
    const std::uint32_t hash = key_of(block, node);
    const auto is_equal = [&](NodeId id) {
        return program.block_of[id] == block && sameness_of(graph[id]) == sameness_of(node);
    };
    if (const std::optional<NodeId> known = by_hash_.find(hash, is_equal)) return *known;
    if (node.rank > max_rank) {
        fail_at(
            program.sites, site, dsl::ErrorKind::limit,
            fmt::format("this needs {} axes, and an array has at most {}", node.rank, max_rank));
    }
    if (graph.size() >= max_nodes) {
        fail_at(program.sites, site, dsl::ErrorKind::limit,
                fmt::format("with its calls inlined, this has more than {} operations", max_nodes));
    }
    node.site = site;
    graph.push_back(std::move(node));
    program.block_of.push_back(block);
    program.blocks[block].nodes.push_back(graph.size() - 1);
    by_hash_.add(hash, graph.size() - 1);
    return graph.size() - 1;
}

void GraphBuilder::remove_last() {
    const BlockId owner = program.block_of.back();
    by_hash_.remove(key_of(owner, program.graph.back()), program.graph.size() - 1);
    program.blocks[owner].nodes.pop_back();
    program.block_of.pop_back();
    program.graph.pop_back();
}

NodeId GraphBuilder::constant(Scalar value) {
    return add({.dtype = value.dtype, .attributes = {value.as_int()}, .host = true});
}

NodeId GraphBuilder::number(double value, DType type) {
    const NodeId real = constant(Scalar::of_float(value, part_type(type)));
    return is_complex(type) ? cast(real, type) : real;
}

NodeId GraphBuilder::identity(Combiner combiner, DType type) {
    const NodeId real = constant(identity_of(combiner, part_type(type)));
    return is_complex(type) ? cast(real, type) : real;
}

NodeId GraphBuilder::table(std::span<const std::int64_t> shape, std::span<const Scalar> elements,
                           DType type) {
    Attributes attributes(shape.begin(), shape.end());
    for (const Scalar& element : elements) attributes.push_back(element.as_int());
    return add({NodeKind::table, type, static_cast<int>(shape.size()), {}, std::move(attributes)});
}

NodeId GraphBuilder::opaque(NodeId value) {
    if (!constant_of(value)) return value;
    return add(
        {.kind = NodeKind::opaque, .dtype = dtype(value), .operands = {value}, .host = true});
}

NodeId GraphBuilder::variable(DType type) {
    return add({NodeKind::variable, type, 0, {}, {std::ssize(program.graph)}});
}

NodeId GraphBuilder::apply(Op op, Nodes operands) {
    const bool gives_bool =
        info(op).rule == TypeRule::comparison || info(op).rule == TypeRule::predicate;
    const DType result = gives_bool ? DType::boolean : dtype(operands.back());
    return apply(op, result, std::move(operands));
}

NodeId GraphBuilder::apply(Op op, DType result, Nodes operands) {
    if (is_complex(result) || is_complex(dtype(operands.back())))
        return apply_to_complex(op, result, operands);
    Node node{.kind = NodeKind::elementwise, .dtype = result, .op = op, .host = is_foldable(op)};
    std::vector<Scalar> constants;
    for (const NodeId operand : operands) {
        node.rank = std::max(node.rank, rank(operand));
        node.host = node.host && program.graph[operand].host;
        if (const auto value = constant_of(operand)) constants.push_back(*value);
    }
    if (node.host && constants.size() == operands.size()) {
        return constant(evaluate(op, result, constants));
    }
    if (const auto simpler = simplified(op, result, operands)) return *simpler;
    if (is_float(result) && op > Op::select && (op == Op::multiply || !factor_type(math)))
        node.math = math;
    node.operands = std::move(operands);
    return add(std::move(node));
}

std::optional<NodeId> GraphBuilder::simplified_power(NodeId base, NodeId exponent) {
    if (is(exponent, 1)) return base;
    if (is(exponent, 2)) return apply(Op::multiply, {base, base});
    if (is(exponent, 3)) return apply(Op::multiply, {apply(Op::multiply, {base, base}), base});
    if (is(exponent, 4)) {
        const NodeId square = apply(Op::multiply, {base, base});
        return apply(Op::multiply, {square, square});
    }
    if (!is_float(dtype(base))) return std::nullopt;
    if (is(exponent, 0.5)) return apply(Op::sqrt, {base});
    if (is(exponent, -1)) return apply(Op::divide, {number(1, dtype(base)), base});
    return std::nullopt;
}

/// Only rewrites that keep every bit and the shape, but for the powers that NumPy also rewrites.
std::optional<NodeId> GraphBuilder::simplified(Op op, DType result, const Nodes& operands) {
    const NodeId a = operands.front();
    const NodeId b = operands.back();
    const Node& first = program.graph[a];
    const bool repeats = is_operation(first, op);
    switch (op) {
        case Op::cast:
            if (dtype(a) == result) return a;
            if (repeats && is_half(result) && dtype(first.operands[0]) == result &&
                is_float(dtype(a)) && !is_half(dtype(a))) {
                return first.operands[0];
            }
            break;
        case Op::select:
            if (is(a, 1) && rank(b) == 0) return operands[1];
            if (is(a, 0) && rank(operands[1]) == 0) return b;
            break;
        case Op::bit_not:
            if (repeats) return first.operands[0];
            break;
        case Op::bit_and:
        case Op::bit_or:
            if (result != DType::boolean) break;
            if (is(a, op == Op::bit_and ? 1 : 0)) return b;
            if (is(b, op == Op::bit_and ? 1 : 0)) return a;
            break;
        case Op::add:
            if (is_integer(result) && is(a, 0)) return b;
            [[fallthrough]];
        case Op::subtract:
            if (is_integer(result) && is(b, 0)) return a;
            break;
        case Op::multiply:
            if (is(a, 1)) return b;
            [[fallthrough]];
        case Op::divide:
            if (is(b, 1)) return a;
            break;
        case Op::floor_divide:
            if (is_integer(result) && is(b, 1)) return a;
            break;
        case Op::pow: return simplified_power(a, b);
        default: break;
    }
    return std::nullopt;
}

NodeId GraphBuilder::broadcasting(NodeKind kind, DType type, Nodes operands,
                                  Attributes attributes) {
    int greatest = 0;
    for (const NodeId operand : operands) greatest = std::max(greatest, rank(operand));
    return add({kind, type, greatest, std::move(operands), std::move(attributes)});
}

NodeId GraphBuilder::stretch(NodeId x, const Nodes& others) {
    // What x is made of, element by element, has its say in x's shape already.
    std::set<NodeId> sources{x};
    for (auto next = sources.end(); next != sources.begin();) {
        const Node& node = program.graph[*--next];
        if (node.kind == NodeKind::elementwise && node.rank > 0 &&
            std::ranges::count(others, *next) == 0)
            sources.insert(node.operands.begin(), node.operands.end());
    }
    Nodes operands{x};
    for (const NodeId other : others) {
        if (!sources.contains(other) && rank(other) > 0)
            operands.push_back(broadcast(boolean(false), shape(other)));
    }
    return operands.size() == 1 ? x : broadcasting(NodeKind::stretch, dtype(x), operands);
}

NodeId GraphBuilder::position(NodeId index, NodeId size, NodeId guard, bool counts_from_end) {
    return broadcasting(NodeKind::position, DType::i64, {index, size, guard},
                        {counts_from_end ? 1 : 0});
}

NodeId GraphBuilder::dim(NodeId x, int axis) {
    using enum NodeKind;
    const Node& node = program.graph[x];
    if (node.kind == table) return integer(TableParts(node).shape[axis]);
    if (node.kind == iota || node.kind == broadcast || node.kind == reshape)
        return sizes_of(node)[axis];
    return add({.kind = dim, .operands = {x}, .attributes = {axis}, .host = true});
}

Nodes GraphBuilder::shape(NodeId x) {
    Nodes sizes;
    for (int axis = 0; axis < rank(x); ++axis) sizes.push_back(dim(x, axis));
    return sizes;
}

NodeId GraphBuilder::product(std::span<const NodeId> sizes) {
    NodeId total = integer(1);
    for (const NodeId size : sizes) total = apply(Op::multiply, {total, size});
    return total;
}

NodeId GraphBuilder::iota(NodeId size) { return add({NodeKind::iota, DType::i64, 1, {size}}); }

NodeId GraphBuilder::along(NodeId vector, int axis, int rank) {
    Attributes axes(rank, -1);
    axes[axis] = 0;
    return rearrange(vector, std::move(axes));
}

NodeId GraphBuilder::view(NodeKind kind, int rank, NodeId x, NodeSpan others,
                          Attributes attributes) {
    return add({kind, dtype(x), rank, joined({{&x, 1}, others}), std::move(attributes)});
}

NodeId GraphBuilder::rearrange(NodeId x, Attributes axes) {
    if (axes == first_axes(rank(x))) return x;
    const int count = static_cast<int>(axes.size());
    return view(NodeKind::rearrange, count, x, {}, std::move(axes));
}

NodeId GraphBuilder::expand(NodeId x, int count, int position) {
    Attributes axes = first_axes(rank(x));
    axes.insert(axes.begin() + position, count, -1);
    return rearrange(x, std::move(axes));
}

NodeId GraphBuilder::broadcast(NodeId x, const Nodes& sizes) {
    if (sizes.empty()) return x;
    return view(NodeKind::broadcast, static_cast<int>(sizes.size()), x, sizes);
}

NodeId GraphBuilder::reshape(NodeId x, const Nodes& sizes) {
    return view(NodeKind::reshape, static_cast<int>(sizes.size()), x, sizes);
}

NodeId GraphBuilder::slice(NodeId x, int axis, NodeId start, NodeId step, NodeId count) {
    if (is(start, 0) && is(step, 1) && count == dim(x, axis)) return x;
    return view(NodeKind::slice, rank(x), x, Nodes{start, step, count}, {axis});
}

NodeId GraphBuilder::flip(NodeId x, int axis) {
    const NodeId size = dim(x, axis);
    return slice(x, axis, apply(Op::subtract, {size, integer(1)}), integer(-1), size);
}

NodeId GraphBuilder::concat(const Nodes& parts, int axis) {
    if (parts.size() == 1) return parts[0];
    return add({NodeKind::concat, dtype(parts[0]), rank(parts[0]), parts, {axis}});
}

NodeId GraphBuilder::pad(NodeId x, int axis, NodeId before, NodeId after, PadMode mode,
                         std::optional<NodeId> value) {
    if (is(before, 0) && is(after, 0)) return x;
    Nodes others{before, after};
    if (value) others.push_back(*value);
    return view(NodeKind::pad, rank(x), x, others, {axis, static_cast<std::int64_t>(mode)});
}

NodeId GraphBuilder::windows(NodeId x, int axis, NodeId length) {
    return view(NodeKind::windows, rank(x) + 1, x, Nodes{length}, {axis});
}

NodeId GraphBuilder::gather(NodeId x, NodeSpan positions) {
    int greatest = 0;
    for (const NodeId position : positions) greatest = std::max(greatest, rank(position));
    return view(NodeKind::gather, greatest, x, positions);
}

NodeId GraphBuilder::update(NodeId base, NodeId value, std::span<const Range> ranges) {
    Nodes others{value};
    for (const auto& [start, step, count] : ranges)
        others.insert(others.end(), {start, step, count});
    return view(NodeKind::update, rank(base), base, others);
}

NodeId GraphBuilder::reduce(NodeId x, Combiner combiner, const Attributes& axes) {
    return add({NodeKind::reduce,
                gives_position(combiner) ? DType::i64 : dtype(x),
                rank(x) - static_cast<int>(axes.size()),
                {x},
                fold_attributes(combiner, axes)});
}

NodeId GraphBuilder::mended_sum(NodeId x, const Attributes& axes, NodeId estimate) {
    return add({NodeKind::reduce,
                dtype(x),
                rank(estimate),
                {x, estimate},
                fold_attributes(Combiner::sum, axes)});
}

NodeId GraphBuilder::group_reduce(NodeId x, Combiner combiner, NodeId offsets) {
    const DType type = gives_position(combiner) ? DType::i64 : dtype(x);
    return add(bounded({NodeKind::group_reduce, type, rank(x), {x}, fold_attributes(combiner, {0})},
                       offsets));
}

NodeId GraphBuilder::scan(NodeId x, Combiner combiner, int axis, std::optional<NodeId> restarts) {
    return add(bounded({NodeKind::scan, dtype(x), rank(x), {x}, fold_attributes(combiner, {axis})},
                       restarts));
}

NodeId GraphBuilder::recurrence(NodeId a, NodeId b, int axis, std::optional<NodeId> restarts) {
    return add(bounded(
        {NodeKind::scan, dtype(b), rank(b), {a, b}, fold_attributes(Combiner::recurrence, {axis})},
        restarts));
}

NodeId GraphBuilder::scatter(NodeId base, Combiner combiner, NodeId values, NodeId guard,
                             NodeSpan positions) {
    if (combiner == Combiner::sum && dtype(base) == DType::f32) {
        // Zeros that stay a broadcast need no launch.
        const Node start = program.graph[base];
        const NodeId totals = start.kind == NodeKind::broadcast
                                  ? broadcast(cast(source_of(start), DType::f64), shape(base))
                                  : cast(base, DType::f64);
        return cast(scatter(totals, combiner, cast(values, DType::f64), guard, positions),
                    DType::f32);
    }
    return add({.kind = NodeKind::scatter,
                .dtype = dtype(base),
                .rank = rank(base),
                .operands = joined({Nodes{base, values, guard}, positions}),
                .attributes = {static_cast<std::int64_t>(combiner)},
                .math = factor_type(math) ? MathMode::standard : math});
}

NodeId GraphBuilder::scatter_once(NodeId base, NodeId values, NodeId guard, NodeSpan positions) {
    return add({NodeKind::scatter,
                dtype(base),
                rank(base),
                joined({Nodes{base, values, guard}, positions}),
                {static_cast<std::int64_t>(Combiner::sum)}});
}

NodeId GraphBuilder::pack(const Nodes& sizes, NodeId values, NodeId guard, NodeId rows) {
    const NodeId base = broadcast(number(0, dtype(values)), sizes);
    Nodes operands{base, values, along(guard, 0, rank(base)), along(rows, 0, rank(base))};
    for (int axis = 1; axis < rank(base); ++axis)
        operands.push_back(along(iota(sizes[axis]), axis, rank(base)));
    return add({.kind = NodeKind::scatter,
                .dtype = dtype(base),
                .rank = rank(base),
                .operands = std::move(operands),
                .attributes = {static_cast<std::int64_t>(Combiner::replace), 0}});
}

NodeId GraphBuilder::preference(NodeId condition) {
    return add({.kind = NodeKind::opaque,
                .dtype = DType::boolean,
                .operands = {condition},
                .attributes = {1},
                .host = true});
}

Sorted GraphBuilder::sort(NodeId keys, const SortOptions& options) {
    const DType type = dtype(keys);
    const int last = rank(keys) - 1;
    const NodeId count = options.ranks   ? dim(*options.ranks, rank(*options.ranks) - 1)
                         : options.count ? *options.count
                                         : dim(keys, last);
    Nodes operands{type == DType::boolean ? cast(keys, DType::u8) : keys, count,
                   options.limit ? *options.limit : integer(0)};
    if (options.ranks) {
        Nodes sizes = shape(keys);
        sizes.back() = count;
        operands.push_back(broadcast(*options.ranks, sizes));
    }
    const auto giving = [&](DType result, bool positions) {
        return add({NodeKind::sort,
                    result,
                    last + 1,
                    operands,
                    {options.is_descending ? 1 : 0, positions ? 1 : 0}});
    };
    return {cast(giving(dtype(operands[0]), false), type), giving(DType::i64, true)};
}

NodeId GraphBuilder::custom_fold(NodeKind kind, const Attributes& axes, NodeSpan arrays,
                                 NodeSpan variables, NodeSpan combined, NodeSpan identity,
                                 std::optional<NodeId> bounds) {
    const int dropped = kind == NodeKind::reduce ? static_cast<int>(axes.size()) : 0;
    return add(bounded(
        {kind, DType::boolean, rank(arrays[0]) - dropped,
         joined({arrays, variables, combined, identity}), fold_attributes(Combiner::custom, axes)},
        bounds));
}

NodeId GraphBuilder::loop(NodeSpan initial, NodeSpan variables, NodeSpan next, NodeId condition,
                          bool is_stoppable) {
    return broadcasting(NodeKind::loop, DType::boolean,
                        joined({initial, variables, next, {&condition, 1}}),
                        {is_stoppable ? 1 : 0});
}

NodeId GraphBuilder::result(NodeId of, std::size_t index, DType type) {
    return add({NodeKind::result, type, rank(of), {of}, {static_cast<std::int64_t>(index)}});
}

void GraphBuilder::require(NodeId condition, dsl::ErrorKind error, std::string message,
                           NodeSpan shown) {
    add({.kind = NodeKind::require,
         .operands = joined({{&condition, 1}, shown}),
         .attributes = {static_cast<std::int64_t>(error)},
         .text = std::move(message)});
}

void GraphBuilder::assertion(NodeId condition, std::string message) {
    add({.kind = NodeKind::assertion, .operands = {condition}, .text = std::move(message)});
}

void GraphBuilder::print(NodeId guard, NodeSpan values, std::string text) {
    add({.kind = NodeKind::print,
         .operands = joined({{&guard, 1}, values}),
         .attributes = {std::ssize(program.graph)},
         .text = std::move(text)});
}

NodeId GraphBuilder::mark(NodeId x) {
    return view(NodeKind::mark, rank(x), x, {}, {std::ssize(program.graph)});
}

NodeId GraphBuilder::stop_gradient(NodeId x) {
    return view(NodeKind::stop_gradient, rank(x), x, {});
}

NodeId GraphBuilder::gradient(NodeId y, NodeSpan marks, std::size_t index) {
    return add({NodeKind::gradient,
                dtype(marks[index]),
                rank(marks[index]),
                joined({{&y, 1}, marks}),
                {static_cast<std::int64_t>(index)}});
}

NodeId GraphBuilder::copy(Node node) {
    if (node.kind == NodeKind::elementwise)
        return apply(node.op, node.dtype, std::move(node.operands));
    if (node.kind == NodeKind::dim) return dim(DimParts(node).array, DimParts(node).axis);
    // These two are told apart from their like by a serial number.
    if (node.kind == NodeKind::variable) return variable(node.dtype);
    if (node.kind == NodeKind::mark) return mark(source_of(node));
    return add(std::move(node));
}

}  // namespace gk::ir
