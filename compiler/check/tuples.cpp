#include "compiler/check/tuples.hpp"

#include <algorithm>

#include "compiler/check/expressions.hpp"
#include "compiler/check/types.hpp"
#include "dsl/attributes.hpp"

namespace gk::check {
namespace {

std::size_t position_named(Context& cx, const Tuple& tuple, const std::string& name) {
    const auto found = std::ranges::find(tuple.names, name);
    if (found != tuple.names.end()) return found - tuple.names.begin();
    const std::optional<std::string> near = dsl::nearest_name(name, tuple.names);
    cx.fail(ErrorKind::name, fmt::format("there is no item '{}' in {}", name, to_string(tuple)),
            near                  ? fmt::format("did you mean '{}'?", *near)
            : tuple.names.empty() ? "its items have no names: index it, or unpack it"
                                  : "");
}

/// Fails, now or when the program runs, unless the conditions around this place rule it out.
void refuse_if_needed(Context& cx, const std::string& message) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId is_ruled_out = g.negation(cx.scalar_guard());
    if (g.is(is_ruled_out, 0)) cx.fail(ErrorKind::index, message);
    if (g[is_ruled_out].host) {
        cx.require(is_ruled_out, ErrorKind::index, message);
    } else {
        cx.assert_all(g.boolean(false), message);
    }
}

}  // namespace

std::size_t position_in(Context& cx, const Tuple& tuple, const dsl::Member& member) {
    const auto place = cx.at(member.name.span);
    return position_named(cx, tuple, member.name.text);
}

std::size_t position_in(Context& cx, const Tuple& tuple, const dsl::Index& index) {
    const std::int64_t count = std::ssize(tuple.items);
    const auto* written = std::get_if<dsl::ExprPtr>(&index.subscripts[0].node);
    std::optional<Scalar> position;
    if (written != nullptr && index.subscripts.size() == 1) {
        const Value key = evaluate(cx, **written);
        if (const auto* name = key.as<std::string>()) return position_named(cx, tuple, *name);
        const Array number = as_array(cx, key, "an index");
        if (is_integer(number.type.dtype) && number.rank == 0) {
            position = cx.at_top_level() ? cx.present_value(number.node, **written)
                                         : cx.graph.constant_of(number.node);
        }
    }
    if (!position) {
        cx.fail(ErrorKind::index,
                fmt::format("a tuple of {} takes one {} index in its range", count,
                            cx.at_top_level() ? "integer" : "constant"),
                "unpack it, as in a, b = pair, or go over it with 'for'");
    }
    const __int128 wanted = exact_value(*position);
    if (-count <= wanted && wanted < count) return (position->as_int() + count) % count;
    const std::string message =
        fmt::format("the index {} is out of range for a tuple of {}", to_string(*position), count);
    if (count == 0 || !cx.at_top_level()) cx.fail(ErrorKind::index, message);
    refuse_if_needed(cx, message);
    return 0;
}

const Tuple& tuple_before(Context& cx, const Value& base, const dsl::Member& member) {
    if (const auto* tuple = base.as<Tuple>()) return *tuple;
    const bool is_named = std::holds_alternative<dsl::Name>(member.base->node) ||
                          std::holds_alternative<dsl::Member>(member.base->node);
    cx.fail(ErrorKind::type,
            fmt::format("'.{}' takes an item of a record, and this is {}", member.name.text,
                        to_string(base)),
            dsl::attribute_hint(is_named ? member.base->span.text() : "", member.name.text));
}

}  // namespace gk::check
