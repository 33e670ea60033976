#include "compiler/check/exports.hpp"

#include <algorithm>
#include <array>

#include "compiler/check/lists.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

using Kind = Description::Kind;

/// A longer list of run-time numbers goes to the device.
constexpr std::size_t max_host_list = 64;

void add_result(Context& cx, NodeId node, bool host) {
    ir::GraphBuilder& g = cx.graph;
    g.program.results.push_back(g.new_slot({g.dtype(node), g.rank(node), host}));
    g.assign(g.program.results.back(), node);
}

/// Adds the parts of a complex scalar as host results, if the host has both.
bool add_host_parts(Context& cx, const Array& x) {
    if (!is_complex(x.type.dtype) || x.rank > 0) return false;
    const std::array parts = cx.graph.parts(x.node);
    if (!cx.graph[parts[0]].host || !cx.graph[parts[1]].host) return false;
    for (const NodeId part : parts) add_result(cx, part, true);
    return true;
}

bool is_short_host_list(Context& cx, const Array& x) {
    return is_host_list(cx, x) && (x.constant || x.elements->items.size() <= max_host_list);
}

bool settles(Context& cx, const Array& x, Use use) {
    const bool stays_list = is_short_host_list(cx, x) || (is_complex(x.type.dtype) && x.constant);
    return use == Use::store || use == Use::give ||
           (x.rank > 0 && (use == Use::print || (use == Use::bind && !stays_list)));
}

Description export_array(Context& cx, Array x, Use use, bool is_constant_name) {
    ir::GraphBuilder& g = cx.graph;
    const bool is_short_list = is_short_host_list(cx, x);
    if (settles(cx, x, use)) x = settle(cx, x);

    Description result{Kind::array, x.type.dtype, x.rank, x.type.untyped, x.type.stray};
    result.origin = x.type.origin;
    if (use != Use::give && add_host_parts(cx, x)) {
        result.kind = Kind::host;
        return result;
    }
    if (use == Use::give || (!x.host && !(is_short_list && (x.type.untyped || use != Use::bind)))) {
        if (x.elements && x.rank == 1 && is_integer(x.type.dtype) &&
            x.elements->items.size() <= ir::max_rank) {
            result.shape = x.elements->shape;
        }
        add_result(cx, stored(cx, x), false);
        return result;
    }
    Nodes items = x.rank == 0 ? Nodes{x.node} : x.elements->items;
    if (x.rank > 0) result.shape = x.elements->shape;
    for (NodeId& item : items) item = g.cast(item, x.type.dtype);
    const bool is_known =
        std::ranges::all_of(items, [&](NodeId item) { return g.constant_of(item).has_value(); });
    const bool varies = use == Use::bind && x.rank == 0 && !is_constant_name &&
                        !(x.type.untyped && x.type.dtype == DType::u64);
    result.kind = is_known && !varies ? Kind::constant : Kind::host;
    for (const NodeId item : items) {
        if (result.kind == Kind::constant) {
            result.elements.push_back(*g.constant_of(item));
        } else {
            add_result(cx, item, true);
        }
    }
    return result;
}

}  // namespace

Description export_value(Context& cx, const Value& value, Use use, bool is_constant_name) {
    if (const auto* array = value.as<Array>())
        return export_array(cx, *array, use, is_constant_name);
    if (const auto* text = value.as<std::string>()) return Description::string(*text);
    if (const auto* type = value.as<DType>()) return {Kind::dtype, *type};
    if (const auto* function = value.as<const Function*>()) {
        return {.kind = Kind::function, .text = (*function)->name, .function = *function};
    }
    if (value.as<None>() != nullptr) return {};
    if (const auto* strings = value.as<Strings>())
        return {.kind = Kind::tuple, .strings = strings->all};
    Description tuple = Description::tuple({}, value.as<Tuple>()->names);
    for (const Value& item : value.as<Tuple>()->items)
        tuple.items.push_back(export_value(cx, item, use, is_constant_name));
    return tuple;
}

Value as_exported(Context& cx, const Value& value) {
    return map_arrays(value, [&](const Array& given) {
        Array x = round_half(cx, settles(cx, given, Use::bind) ? settle(cx, given) : given);
        x.type.twins.reset();
        return x;
    });
}

}  // namespace gk::check
