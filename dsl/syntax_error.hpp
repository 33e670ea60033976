// The wording of syntax errors, with gk's spelling of habits from other languages.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dsl/source.hpp"

namespace gk::dsl::syntax {

// clang-format off
enum class Expected : std::uint8_t {
    expression, statement, statement_end, block, close_round, close_square, close_quote,
    close_field,
    item_name, name,
    open_round, else_branch, in, equals, path, type, size, definition, less_nesting,
};
// clang-format on

[[noreturn]] void reject(const SourcePtr& source, std::size_t offset, Expected expected);

}  // namespace gk::dsl::syntax
