#include "compiler/check/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

#include "compiler/check/value.hpp"

namespace gk::check {
namespace {

bool is_word(std::string_view name) {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; };
    return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, [&](unsigned char c) {
        return is_letter(c) || std::isdigit(c) != 0;
    });
}

}  // namespace

Origin chosen_origin(ir::DType dtype) {
    return is_integer(dtype) && size_of(dtype) >= 4 ? Origin::wide : Origin::plain;
}

Description Description::array(ir::DType dtype, int rank) {
    return {.kind = Kind::array, .dtype = dtype, .rank = rank, .origin = chosen_origin(dtype)};
}

Description Description::number(ir::DType dtype) {
    return {Kind::host, dtype, 0, dtype != ir::DType::boolean};
}

Description Description::string(std::string text) {
    return {.kind = Kind::string, .text = std::move(text)};
}

Description Description::tuple(std::vector<Description> items, std::vector<std::string> names) {
    return {.kind = Kind::tuple, .items = std::move(items), .names = std::move(names)};
}

std::size_t Description::slot_count() const {
    if (kind == Kind::array) return 1;
    if (kind == Kind::host) {
        return std::accumulate(shape.begin(), shape.end(), std::size_t(part_count(dtype)),
                               std::multiplies());
    }
    std::size_t count = 0;
    for (const Description& item : items) count += item.slot_count();
    return count;
}

std::string to_string(const Description& description) {
    using enum Description::Kind;
    const Type type{description.dtype, description.untyped};
    std::vector<std::string> parts;
    switch (description.kind) {
        case string: return "a string";
        case none: return "None";
        case dtype: return "an element type";
        case function: return "a function";
        case tuple:
            if (description.strings) return to_string(Strings{description.strings});
            for (const Description& item : description.items) parts.push_back(to_string(item));
            return spell_tuple(parts, description.names);
        default:
            if (description.rank == 0) return to_string(type);
            if (description.untyped)
                return to_string(Array{.type = type, .rank = description.rank});
            parts.assign(description.rank, "_");
            return fmt::format("{}[{}]", to_string(type), fmt::join(parts, ", "));
    }
}

std::string spell_name(const std::string& name) {
    return is_word(name) ? name : fmt::format("{:?}", name);
}

std::string spell_tuple(std::span<const std::string> items, std::span<const std::string> names) {
    std::string text = "(";
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (i > 0) text += ", ";
        if (!names.empty()) text += spell_name(names[i]) + '=';
        text += items[i];
    }
    return text + (items.size() == 1 && names.empty() ? ",)" : ")");
}

}  // namespace gk::check
