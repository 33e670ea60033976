#include "dsl/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace gk::dsl {
namespace {

bool is_library(std::string_view name) {
    return name == "np" || name == "numpy" || name == "torch" || name == "jnp" || name == "math";
}

bool is_thread_position(std::string_view name) {
    return name == "threadIdx" || name == "blockIdx" || name == "blockDim";
}

}  // namespace

std::string_view leading_word(std::string_view text) {
    const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    return text.substr(0, std::ranges::find_if_not(text, is_in_word) - text.begin());
}

bool is_foreign_prefix(std::string_view name) {
    return is_library(name) || is_thread_position(name);
}

std::string attribute_hint(std::string_view object, std::string_view attribute,
                           bool has_arguments) {
    if (object == "random" || object.ends_with(".random"))
        return "write uniform(shape, seed=1) or normal(shape, seed=1)";
    if (is_library(object.substr(0, object.find('.'))))
        return fmt::format("built-ins need no prefix: write {}", attribute);
    if (is_thread_position(object))
        return "gk picks the threads: work on whole arrays, with arange(n) for positions";
    if (object.empty()) object = "x";
    if (attribute == "T") return fmt::format("write transpose({})", object);
    if (attribute == "astype") return fmt::format("a cast is a call: write f32({})", object);
    return fmt::format("gk has no methods or attributes: write {}({}{})", attribute, object,
                       !has_arguments           ? ""
                       : attribute == "reshape" ? ", [rows, columns]"
                                                : ", ...");
}

}  // namespace gk::dsl
