#include "compiler/check/value.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gk::check {

bool Tuple::lines_up_with(const Tuple& other) const {
    return items.size() == other.items.size() && names == other.names;
}

std::string to_string(const Type& type) {
    if (!type.untyped) return std::string(name_of(type.dtype));
    if (is_complex(type.dtype)) return "an untyped complex number";
    return is_float(type.dtype) ? "an untyped float" : "an untyped integer";
}

std::string to_string(const Value& value) {
    if (const auto* array = value.as<Array>()) {
        if (array->rank == 0) return to_string(array->type);
        if (array->type.untyped) {
            if (is_complex(array->type.dtype)) return "a list of complex numbers";
            return is_float(array->type.dtype) ? "a list of floats" : "a list of integers";
        }
        return fmt::format("{} of rank {}", to_string(array->type), array->rank);
    }
    if (const auto* tuple = value.as<Tuple>()) {
        if (tuple->names.empty()) return fmt::format("a tuple of {}", tuple->items.size());
        return fmt::format("a record of ({:.200})", fmt::to_string(fmt::join(tuple->names, ", ")));
    }
    if (const auto* strings = value.as<Strings>())
        return fmt::format("a tuple of {} strings", strings->all->size());
    if (const auto* type = value.as<DType>()) return fmt::format("the type {}", name_of(*type));
    if (value.as<std::string>() != nullptr) return "a string";
    return value.as<None>() != nullptr ? "None" : "a function";
}

bool is_one_type(const Type& a, const Type& b) {
    return a.dtype == b.dtype && a.untyped == b.untyped && a.origin == b.origin &&
           static_cast<bool>(a.stray) == static_cast<bool>(b.stray);
}

bool identical(const Value& a, const Value& b) {
    if (a.index() != b.index()) return false;
    return std::visit(
        [&]<typename T>(const T& first) {
            const T& second = *b.as<T>();
            if constexpr (std::is_same_v<T, Array>) {
                return first.node == second.node && first.type.dtype == second.type.dtype &&
                       first.type.untyped == second.type.untyped &&
                       first.type.origin == second.type.origin && first.defined == second.defined;
            } else if constexpr (std::is_same_v<T, Tuple>) {
                return first.names == second.names &&
                       std::ranges::equal(first.items, second.items, identical);
            } else if constexpr (std::is_same_v<T, Unreadable>) {
                return true;
            } else {
                return first == second;
            }
        },
        static_cast<const Value::variant&>(a));
}

std::vector<Value> items_of(const Value& value) {
    if (const auto* strings = value.as<Strings>())
        return {strings->all->begin(), strings->all->end()};
    const auto* tuple = value.as<Tuple>();
    return tuple != nullptr ? tuple->items : std::vector{value};
}

}  // namespace gk::check
