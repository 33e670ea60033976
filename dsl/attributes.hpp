// What to write in gk for an attribute or a method of another language, such as `x.T` or `np.pi`.
#pragma once

#include <string>
#include <string_view>

namespace gk::dsl {

/// The ASCII letters, digits and underscores that the text starts with.
std::string_view leading_word(std::string_view text);

/// Whether other languages give this name a meaning of its own before a dot, as they do `np`.
bool is_foreign_prefix(std::string_view name);

/// `object` is what stands before the dot, or empty where that is more than names.
std::string attribute_hint(std::string_view object, std::string_view attribute,
                           bool has_arguments = false);

}  // namespace gk::dsl
