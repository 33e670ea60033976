#include "compiler/check/types.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/check/complex.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/mapping/body.hpp"
#include "compiler/check/twins.hpp"

namespace gk::check {
namespace {

using ir::NodeKind;

/// Choices nested deeper than this are treated as any other computed number.
constexpr int max_choice_depth = 8;

[[noreturn]] void refuse_stray(Context& cx, const dsl::Span& origin) {
    try {
        cx.fail(ErrorKind::type,
                "an f32 that arose only by default meets f64, with half its digits lost",
                "make it f64 where it arises, as in f64(arange(n)) * 0.1 or linspace(a, b, n, "
                "dtype=f64); or cast it with f32(...) if that is meant");
    } catch (const dsl::ScriptError& error) {
        dsl::Diagnostic diagnostic = error.diagnostic();
        diagnostic.notes.insert(diagnostic.notes.begin(), {origin, "the f32 arose here"});
        throw dsl::ScriptError(std::move(diagnostic));
    }
}

/// Whether `a` is of an earlier family than `b`, or else narrower.
bool is_lower(DType a, DType b) {
    return std::pair(traits(a).family, size_of(a)) < std::pair(traits(b).family, size_of(b));
}

DType higher(DType a, DType b) { return std::max(a, b, is_lower); }

DType promote_integers(Context& cx, DType a, DType b) {
    if (is_signed(a) == is_signed(b)) return higher(a, b);
    if (is_unsigned(a)) std::swap(a, b);
    if (b == DType::u64) {
        cx.fail(ErrorKind::type, fmt::format("no type holds both u64 and {}", name_of(a)),
                "cast one of them, with i64(...) or u64(...)");
    }
    return higher(a, b == DType::u8 ? DType::i16 : b == DType::u16 ? DType::i32 : DType::i64);
}

/// Lower ones give way to higher ones.
int firmness(const Type& type) {
    if (type.origin == Origin::blank) return 0;
    if (type.stray) return 1;
    if (type.origin == Origin::yielding) return 2;
    return type.origin == Origin::filled ? 3 : 4;
}

Type promote_floats(Context& cx, const Type& a, const Type& b) {
    if (firmness(a) > firmness(b)) return promote_floats(cx, b, a);
    if (a.dtype == b.dtype) return firmness(a) == firmness(b) ? a : b;
    if (a.origin == Origin::yielding || b.origin == Origin::yielding) return b;
    if (a.stray && !a.twins && b.dtype == DType::f64) refuse_stray(cx, a.stray);
    return {working_type(higher(a.dtype, b.dtype))};
}

Type meet(Context& cx, const Type& a, const Type& b) {
    if (is_complex(a.dtype) || is_complex(b.dtype))
        return complex_type(cx, meet(cx, part_type(a), part_type(b)));
    // Any other number would saturate in one, or lose most of its digits.
    if (is_eight_bit_float(a.dtype) && b.dtype != a.dtype && b.dtype != DType::boolean)
        return meet(cx, {DType::f32}, b);
    if (is_eight_bit_float(b.dtype) && b.dtype != a.dtype && a.dtype != DType::boolean)
        return meet(cx, a, {DType::f32});
    if (a.untyped && b.untyped) return {higher(a.dtype, b.dtype), true};
    if (a.untyped) return meet(cx, b, a);
    if (b.untyped) {
        if (is_float(b.dtype)) return float_type(cx, a);
        return a.dtype == DType::boolean ? Type{DType::i64} : a;
    }
    if (is_lower(b.dtype, a.dtype)) return meet(cx, b, a);
    if (is_float(a.dtype)) return promote_floats(cx, a, b);
    if (a.dtype == DType::boolean || is_float(b.dtype)) return b;
    return {.dtype = promote_integers(cx, a.dtype, b.dtype),
            .origin = std::max(a.origin, b.origin)};
}

bool is_select(const ir::Node& node) { return is_operation(node, Op::select); }

bool is_table_lookup(const ir::GraphBuilder& g, NodeId id) {
    return g[id].kind == NodeKind::gather &&
           g[ir::GatherParts(g[id]).source].kind == NodeKind::table;
}

/// Whether the node chooses among constants that f32 holds exactly.
bool is_exact_choice(const ir::GraphBuilder& g, NodeId id, int depth = 0) {
    const auto exact = [](Scalar value) {
        return std::isnan(value.as_float()) || value.cast(DType::f32).cast(value.dtype) == value;
    };
    const ir::Node& node = g[id];
    if (const auto value = g.constant_of(id)) return exact(*value);
    if (node.kind == NodeKind::table)
        return std::ranges::all_of(ir::TableParts(node).elements(), exact);
    if (depth > max_choice_depth) return false;
    if (is_operation(node, Op::complex)) {
        return is_exact_choice(g, node.operands[0], depth + 1) &&
               is_exact_choice(g, node.operands[1], depth + 1);
    }
    if (is_select(node)) {
        return is_exact_choice(g, node.operands[1], depth + 1) &&
               is_exact_choice(g, node.operands[2], depth + 1);
    }
    const bool passes_on = node.kind == NodeKind::opaque || node.kind == NodeKind::stretch ||
                           is_marker(node.kind) || is_table_lookup(g, id);
    return passes_on && is_exact_choice(g, source_of(node), depth + 1);
}

void check_fit(Context& cx, NodeId value, DType type) {
    ir::GraphBuilder& g = cx.graph;
    const std::string limits =
        fmt::format("does not fit {}, which holds {} to {}", name_of(type),
                    to_string(Scalar::lowest(type)), to_string(Scalar::highest(type)));
    if (const auto known = g.constant_of(value)) {
        if (fits(exact_value(*known), type)) return;
        if (!cx.is_tentative) {
            cx.fail(ErrorKind::value, fmt::format("{} {}", to_string(*known), limits),
                    "cast the other operand to a wider type, or this one to wrap it");
        }
        cx.require(g.boolean(false), ErrorKind::value, "{} " + limits, {value});
        return;
    }
    if (type == DType::i64 || (cx.in_fn() && !g[value].host)) return;
    NodeId in_range = g.apply(Op::greater_equal, {value, g.integer(Scalar::lowest(type).as_int())});
    if (type != DType::u64) {
        in_range = g.both(
            in_range, g.apply(Op::less_equal, {value, g.integer(Scalar::highest(type).as_int())}));
    }
    if (g[value].host) {
        cx.require_if_needed(in_range, ErrorKind::value, "{} " + limits, {value});
    } else {
        cx.assert_all(in_range, "an untyped integer " + limits);
    }
}

/// Casts each alternative of a choice, so that the device never works in the 64 bits.
NodeId cast_untyped(Context& cx, NodeId id, DType type, Fit fit, int depth = 0) {
    ir::GraphBuilder& g = cx.graph;
    const ir::Node node = g[id];
    if (node.dtype == type) return id;
    // Each number of a list that a fn is mapped over must fit, as if it were passed alone.
    if (const std::optional<NodeId> list = mapped_argument(g, id);
        list && is_table_lookup(g, id) && fit == Fit::check && is_integer(type)) {
        for (const Scalar element : ir::TableParts(g[*list]).elements())
            check_fit(cx, g.constant(element), type);
    }
    if (cx.in_fn() && !node.host) fit = Fit::wrap;
    if (is_select(node) && !node.host && depth < max_choice_depth) {
        return g.select(node.operands[0], cast_untyped(cx, node.operands[1], type, fit, depth + 1),
                        cast_untyped(cx, node.operands[2], type, fit, depth + 1));
    }
    if (is_table_lookup(g, id) && (fit == Fit::wrap || is_float(type))) {
        const ir::GatherParts lookup(node);
        const ir::TableParts table(g[lookup.source]);
        std::vector<Scalar> elements = table.elements();
        for (Scalar& element : elements) element = element.cast(type);
        return g.gather(g.table(table.shape, elements, type), lookup.positions);
    }
    if (fit == Fit::check && is_integer(type)) check_fit(cx, id, type);
    return g.cast(id, type);
}

/// Changes the array's node, or each element of a list that the host holds.
template <typename Change>
Array retype(Context& cx, const Array& x, const Type& type, Change change) {
    Array result;
    if (x.elements && (x.type.untyped || is_host_list(cx, x))) {
        Elements elements = *x.elements;
        for (NodeId& item : elements.items) item = change(item);
        result = list_of(cx, std::move(elements), type);
    } else {
        result = cx.array(change(x.node), type);
        if (result.node == x.node) result.elements = x.elements;
    }
    result.constant = x.constant;
    return result;
}

/// Where either type is complex. The graph refuses to make a complex number real.
Array convert_complex(Context& cx, const Array& x, const Type& type) {
    const bool is_real = !is_complex(x.type.dtype);
    if (!is_real && x.type.stray && type.dtype == DType::c128 && type.origin != Origin::yielding)
        refuse_stray(cx, x.type.stray);
    return retype(cx, is_real ? convert(cx, x, part_type(type)) : x, type,
                  [&](NodeId node) { return cx.graph.cast(node, type.dtype); });
}

/// A cast in the graph keeps an f8e5m2's infinities, and the language's saturates them too.
NodeId without_infinities(ir::GraphBuilder& g, NodeId x) {
    const DType type = g.dtype(x);
    if (!is_float(type)) return x;
    const NodeId large = g.number(std::numeric_limits<float>::max(), type);
    const NodeId is_infinite = g.apply(Op::isinf, {x});
    return g.select(is_infinite, g.apply(Op::copysign, {large, x}), x);
}

/// For one that stands where an array should.
const char* hint_for(const Tuple& tuple) {
    if (tuple.names.empty()) return "an array is written [a, b]; a tuple is unpacked by a, b = ...";
    if (tuple.names == std::vector<std::string>{"codes", "names"})
        return "this is a column of text; if it should hold numbers, load(path, name) shows the "
               "first cell that is none";
    return "take one item, as in p.name, or work on each with map(f, p)";
}

}  // namespace

__int128 exact_value(Scalar integer) {
    return is_signed(integer.dtype) ? __int128{integer.as_int()} : __int128{integer.bits};
}

bool fits(__int128 value, DType type) {
    return exact_value(Scalar::lowest(type)) <= value &&
           value <= exact_value(Scalar::highest(type));
}

Array as_array(Context& cx, const Value& value, std::string_view role) {
    const auto* array = value.as<Array>();
    if (array == nullptr) {
        cx.fail(
            ErrorKind::type,
            fmt::format("expected a number or an array as {}, found {}", role, to_string(value)),
            value.as<Tuple>() != nullptr ? hint_for(*value.as<Tuple>()) : "");
    }
    return *array;
}

Array as_condition(Context& cx, const Value& value, std::string_view role) {
    Array condition = as_array(cx, value, role);
    if (condition.type.dtype != DType::boolean) {
        cx.fail(ErrorKind::type,
                fmt::format("expected bool as {}, found {}", role, to_string(condition.type)),
                "compare it, as in x != 0");
    }
    return condition;
}

Type promote(Context& cx, const Type& a, const Type& b) {
    Type type = meet(cx, a, b);
    type.twins.reset();
    return type;
}

Type promote(Context& cx, std::span<const Array> operands) {
    // Floats go first, and f64 before the others, so that no default f32 arises on the way to it
    // and no integers clash with each other.
    std::vector<const Type*> types;
    for (const Array& operand : operands) types.push_back(&operand.type);
    std::ranges::stable_sort(types, {}, [](const Type* type) {
        const DType part = part_type(type->dtype);
        return type->untyped ? 3 : !is_float(part) ? 2 : part == DType::f64 ? 0 : 1;
    });
    Type result = *types[0];
    for (const Type* type : types) result = promote(cx, result, *type);
    return result;
}

Type count_type(const Type& met) {
    return {.dtype = met.dtype == DType::u64 ? DType::u64 : DType::i64, .origin = met.origin};
}

Type settled_type(Context& cx, const Type& type) {
    if (!type.untyped) return type;
    if (is_complex(type.dtype)) return {DType::c64, false, cx.here()};
    return is_float(type.dtype) ? Type{DType::f32, false, cx.here()} : Type{DType::i64};
}

Type float_type(Context& cx, const Type& type) {
    if (is_complex(type.dtype)) return type;
    if (is_eight_bit_float(type.dtype)) return {DType::f32};
    if (type.untyped) return {DType::f64, true};
    if (type.origin == Origin::wide) return {.dtype = DType::f64, .origin = Origin::yielding};
    return is_float(type.dtype) ? type : Type{DType::f32, false, cx.here()};
}

bool fits_f32(const Context& cx, const Array& x) {
    if (!x.type.untyped) return !x.type.stray;
    return !is_float(x.type.dtype) || is_exact_choice(cx.graph, x.node);
}

Array convert(Context& cx, const Array& x, const Type& type, Fit fit) {
    if (is_complex(x.type.dtype) || is_complex(type.dtype)) return convert_complex(cx, x, type);
    const DType working = working_type(type.dtype);
    if (x.type.stray && working == DType::f64) {
        if (const std::optional<NodeId> precise = precise_twin(cx, x)) {
            return cx.array(*precise, type);
        }
        if (type.origin != Origin::yielding) refuse_stray(cx, x.type.stray);
    }
    return retype(cx, x, type, [&](NodeId node) {
        return x.type.untyped ? cast_untyped(cx, node, working, fit) : cx.graph.cast(node, working);
    });
}

Array cast(Context& cx, const Array& x, DType type) {
    const Origin origin = x.type.origin == Origin::wide ? chosen_origin(type) : Origin::plain;
    if (!is_half(type)) {
        return convert(cx, type == DType::boolean ? round_half(cx, x) : x,
                       {.dtype = type, .origin = origin}, Fit::wrap);
    }
    return retype(cx, x, {type}, [&](NodeId node) {
        if (type == DType::f8e5m2 && x.type.dtype != type)
            node = without_infinities(cx.graph, node);
        return cx.graph.cast(cx.graph.cast(node, type), DType::f32);
    });
}

Array as_chosen(const Context& cx, Array x) {
    if (!cx.frame->scope->is_library) x.type.origin = chosen_origin(x.type.dtype);
    return x;
}

Array settle(Context& cx, const Array& x) {
    if (!x.type.untyped) return x;
    Type type = settled_type(cx, x.type);
    if (type.stray && is_exact_choice(cx.graph, x.node)) type.stray = {};
    return convert(cx, x, type);
}

Value as_named(Context& cx, const Value& value) {
    if (cx.in_fn()) return value;
    return map_arrays(value, [&](const Array& x) {
        const bool stays = x.rank == 0 || (x.elements && (x.constant || is_integer(x.type.dtype)));
        return stays ? x : settle(cx, x);
    });
}

Array round_half(Context& cx, const Array& x) {
    return is_half(x.type.dtype) ? cast(cx, x, x.type.dtype) : x;
}

NodeId stored(Context& cx, const Array& x) { return cx.graph.cast(x.node, x.type.dtype); }

}  // namespace gk::check
