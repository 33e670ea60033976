// What the grammar recognised, before it becomes an AST. Private to dsl/.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dsl/source.hpp"
#include "support/stop_signal.hpp"

namespace gk::dsl::syntax {

// clang-format off
enum class Kind : std::uint8_t {
    name, number, string, true_literal, false_literal, none_literal, list, bracketed, comma,
    format_string, format_text, field, record, member,
    call, named_argument, subscripts, slice, colon, ellipsis, prefix, infix,
    operators, expression, expressions, assign_operator,
    simple, if_statement, for_statement, while_statement, break_statement, continue_statement,
    return_statement, param, import, block,
    definition, math, signature, parameter, star, annotation, shape, result, result_tuple, script,
};
// clang-format on

struct Node {
    Kind kind{};
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t descendants = 0;  ///< how many of the nodes just before it lie within it
};

/// In post-order, so the last node is the script.
using Tree = std::vector<Node>;

struct Recognised {
    Tree tree;
    std::vector<Span> comments;
};

/// Throws a `ScriptError` where the text leaves the grammar.
Recognised recognise(const Span& part, const StopSignal& stop);

/// How many ways PEGTL finds for the grammar to loop without consuming input.
std::size_t grammar_cycles();

}  // namespace gk::dsl::syntax
