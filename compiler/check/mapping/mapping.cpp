#include "compiler/check/mapping/mapping.hpp"

#include <algorithm>

#include "compiler/check/mapping/scalariser.hpp"
#include "compiler/check/twins.hpp"

namespace gk::check {
namespace {

/// The frame in which `reduce` and `scan` call their fn is that of no definition.
bool is_in_fold(const Context& cx) { return cx.in_fn() && cx.frame->origin == nullptr; }

}  // namespace

bool is_outermost_fn_call(const Context& cx) { return !cx.in_fn() || is_in_fold(cx); }

Mapping::Mapping(Context& cx, std::vector<Argument> arguments)
    : cx_(cx),
      g_(cx.graph),
      arguments_(std::move(arguments)),
      mapped_rank_(g_.rank(cx.guard)),
      guard_(cx.scalar_guard()) {
    bool maps_arrays = false;
    for (const auto& [x, own_sizes] : arguments_) {
        const int rank = x.rank - static_cast<int>(own_sizes.size());
        mapped_rank_ = std::max(mapped_rank_, rank);
        if (rank == 0) continue;
        maps_arrays = maps_arrays || !own_sizes.empty();
        Nodes sizes = own_sizes.empty() ? Nodes{} : g_.shape(x.node);
        if (!sizes.empty()) sizes.resize(rank);
        mapped_.push_back(sizes.empty() ? x.node : g_.broadcast(g_.boolean(false), sizes));
    }
    // Before any work of the fn's, so that axes that disagree are an error at the call.
    if (maps_arrays) mapped_ = {g_.stretch(g_.boolean(false), mapped_)};

    start_ = g_.checkpoint();
    const NodeId element = g_.variable(DType::i64);
    for (const auto& [x, own_sizes] : arguments_) {
        const bool is_seen_whole = x.rank == std::ssize(own_sizes);
        seen_.push_back(x.rank == 0 || (is_seen_whole && (x.elements || x.constant))
                            ? x
                            : cx.array(stand_in(g_, x.node, element, own_sizes), x.type));
    }
    guard_ =
        g_.rank(cx.guard) == 0 ? cx.guard : g_.both(guard_, stand_in(g_, cx.guard, element, {}));
}

Value Mapping::finish(const Value& result) {
    Nodes roots;
    bool returns_array = false;
    const Value twinned = map_arrays(result, [&](Array x) {
        const std::optional<NodeId> precise = precise_twin(cx_, x);
        x.type.twins = precise ? std::optional(Twins{x.node, *precise}) : std::nullopt;
        roots.insert(roots.end(), {x.node, precise.value_or(x.node)});
        returns_array = returns_array || x.rank > 0;
        return x;
    });
    const Body body(g_, start_, roots);
    if (returns_array && g_.rank(cx_.guard) > 0) throw GuardMisaligned{};
    for (const Array& x : seen_) used_.push_back(body.has(x.node) && body.is_needed(x.node));

    Scalariser scalariser(cx_, body, mapped_rank_, is_in_fold(cx_));
    return map_arrays(twinned, [&](const Array& own) {
        Array x = cx_.array(scalariser.whole(own.node), own.type);
        if (own.type.twins) x.type.twins = Twins{x.node, scalariser.whole(own.type.twins->precise)};
        return spread(std::move(x), own.rank);
    });
}

/// A result has all the mapped axes, whether it uses their arguments or not.
Array Mapping::spread(Array x, int own_rank) {
    if (own_rank > 0 || mapped_.size() > 1 || x.rank == 0 ||
        std::ranges::any_of(arguments_, [](const Argument& a) { return !a.own_sizes.empty(); })) {
        Nodes shapes;
        for (const NodeId node : mapped_)
            shapes.push_back(g_.expand(node, own_rank, g_.rank(node)));
        x = cx_.array(g_.stretch(x.node, shapes), x.type);
    }
    bool is_constant = true;
    for (const Argument& argument : arguments_) {
        if (argument.array.node == x.node) x.elements = argument.array.elements;
        is_constant = is_constant && argument.array.constant;
    }
    x.constant = x.constant || is_constant;
    return x;
}

}  // namespace gk::check
