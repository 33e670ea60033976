// The built-ins of tuples and records.
#include "compiler/check/builtins/builtin.hpp"

namespace gk::check {
namespace {

Value names(Context& cx, const Arguments& a) {
    const auto* record = a[0].as<Tuple>();
    if (record == nullptr || record->names.size() != record->items.size())
        cx.fail(ErrorKind::type, fmt::format("'names' takes a record, not {}", to_string(a[0])));
    return Tuple{{record->names.begin(), record->names.end()}};
}

bool are_alike(const Value& a, const Value& b) {
    if (a.index() != b.index()) return false;
    if (const auto* tuple = a.as<Tuple>()) return tuple->lines_up_with(*b.as<Tuple>());
    return a.as<Array>() != nullptr || identical(a, b);
}

/// `parts` stand at the same place in each argument. What is no array is kept as it is.
Value map_parts(Context& cx, const Value& function, const std::vector<Argument>& parts) {
    const Value& first = parts[0].value;
    for (const Argument& part : parts) {
        if (are_alike(first, part.value)) continue;
        cx.fail(ErrorKind::type,
                fmt::format("'map' takes values of one form, but where one has {}, another has {}",
                            to_string(first), to_string(part.value)),
                "they must have the same names in the same order, and the same strings");
    }
    if (first.as<Array>() != nullptr) return call(cx, function, parts);
    const auto* tuple = first.as<Tuple>();
    if (tuple == nullptr) return first;
    Tuple results{.names = tuple->names};
    for (std::size_t i = 0; i < tuple->items.size(); ++i) {
        std::vector<Argument> items;
        items.reserve(parts.size());
        for (const Argument& part : parts) items.push_back({"", part.value.as<Tuple>()->items[i]});
        results.items.push_back(map_parts(cx, function, items));
    }
    return results;
}

Value map(Context& cx, const Arguments& a) {
    if (a[0].as<const Function*>() == nullptr && a[0].as<DType>() == nullptr) {
        cx.fail(ErrorKind::type,
                fmt::format("'map' takes a fn or a kernel first, not {}", to_string(a[0])));
    }
    if (a[1].as<Tuple>() == nullptr) {
        cx.fail(ErrorKind::type,
                fmt::format("'map' goes over tuples or records, not {}", to_string(a[1])),
                "given an array, a fn applies to each element by itself");
    }
    std::vector<Argument> wholes;
    for (std::size_t i = 1; i < a.size(); ++i) wholes.push_back({"", a[i]});
    return map_parts(cx, a[0], wholes);
}

}  // namespace

std::vector<Builtin> tuple_builtins() {
    using enum Place;
    return {
        {"names", "p", anywhere, names, "the names of a record's items, as a tuple of strings."},
        {"map", "f, p, ...", anywhere, map,
         "f of each array in the tuple or record p, in p's form. Given several of one form, f "
         "takes "
         "the matching arrays."},
    };
}

}  // namespace gk::check
