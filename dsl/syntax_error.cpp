#include "dsl/syntax_error.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "dsl/attributes.hpp"
#include "dsl/parser.hpp"
#include "dsl/utf8.hpp"

namespace gk::dsl::syntax {
namespace {

std::string_view wording(Expected expected) {
    switch (expected) {
        case Expected::expression: return "an expression";
        case Expected::statement: return "a statement";
        case Expected::statement_end: return "the end of the statement";
        case Expected::block: return "'{'";
        case Expected::close_round: return "',' or ')'";
        case Expected::close_square: return "',' or ']'";
        case Expected::close_quote: return "the string's closing quote";
        case Expected::close_field: return "':' or '}'";
        case Expected::item_name: return "a name and '='";
        case Expected::name: return "a name";
        case Expected::open_round: return "'('";
        case Expected::else_branch: return "'else'";
        case Expected::in: return "'in'";
        case Expected::equals: return "'='";
        case Expected::path: return "a path in quotes";
        case Expected::type: return "an element type";
        case Expected::size: return "a size";
        case Expected::definition: return "'kernel' or 'fn'";
        case Expected::less_nesting: break;
    }
    return {};
}

/// `rest` follows the dot.
std::string method_hint(std::string_view object, std::string_view rest) {
    const std::string_view method = leading_word(rest);
    rest.remove_prefix(method.size());
    return attribute_hint(object, method, rest.starts_with('(') && !rest.starts_with("()"));
}

/// The name, or names joined by dots, that the text ends in.
std::string_view trailing_path(std::string_view text) {
    const auto is_in_path = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '.';
    };
    const std::string_view path =
        text.substr(text.rend() - std::find_if_not(text.rbegin(), text.rend(), is_in_path));
    return path.starts_with('.') ? "" : path;
}

using Habit = std::pair<std::string_view, std::string_view>;

constexpr std::string_view declaration =
    "a name needs no declaration: write 'x = 1', or 'x = f32(1)' for a type";
constexpr std::string_view definition =
    "write 'fn name(x) { ... }' for one element, or 'kernel' for whole arrays";

constexpr std::array statement_habits{
    Habit{"def", definition},
    Habit{"function", definition},
    Habit{"void", definition},
    Habit{"__global__", definition},
    Habit{"__device__", definition},
    Habit{"elif", "write 'else if'"},
    Habit{"let", declaration},
    Habit{"var", declaration},
    Habit{"auto", declaration},
    Habit{"const", declaration},
    Habit{"int", declaration},
    Habit{"float", declaration},
    Habit{"double", declaration},
    Habit{"for", "write 'for i in range(n) { ... }'"},
    Habit{"import", "the library needs no import; for a file of yours write import \"file.gk\""},
    Habit{"from", "the library needs no import; for a file of yours write import \"file.gk\""},
    Habit{"assert", "write assert(condition)"},
    Habit{"print", "write print(value)"},
};

constexpr std::array token_habits{
    Habit{"&&", "write 'and'"},
    Habit{"||", "write 'or'"},
    Habit{"!", "write 'not'"},
    Habit{"//", "a comment starts with '#'"},
    Habit{"/*", "a comment starts with '#'"},
    Habit{"elif", "write 'else if'"},
    Habit{"else", "it must follow an 'if' block; in the REPL, write '} else {' on one line"},
    Habit{"::", "built-ins need no prefix"},
    Habit{"is ", "compare with '==' or '!='"},
    Habit{"for ", "gk has no comprehensions: operations take whole arrays, as in 2 * x"},
    Habit{"?", "write 'a if condition else b'"},
    Habit{"\\", "a statement goes on after an operator or inside brackets, with no backslash"},
    Habit{"\u201C", "a string takes plain quotes: \""},
    Habit{"\u2018", "a string takes plain quotes: '"},
    Habit{"\u00A0", "this is a no-break space: type a plain one"},
    Habit{"\u2212", "this is a typographic minus: type '-'"},
    Habit{"\u2013", "this is a dash: type '-'"},
};

/// `before` is the line up to the error, and `rest` all that follows.
std::string hint_for(Expected expected, std::string_view before, std::string_view rest) {
    if (expected == Expected::close_quote)
        return rest.starts_with('}') ? "in an f-string, a plain brace is written twice" : "";
    if (expected == Expected::item_name) return "either all items have names, or none has";
    if (rest.starts_with('.') && !leading_word(rest.substr(1)).empty()) {
        return method_hint(trailing_path(before), rest.substr(1));
    }
    if (expected == Expected::close_field)
        return "a field is {value} or {value:spec}, and a plain brace is written twice";
    for (const auto& [token, hint] : token_habits) {
        if (rest.starts_with(token)) return std::string(hint);
    }
    if (before.find("} elif ") != std::string_view::npos) return "write 'else if'";
    if (before.find("// ") != std::string_view::npos) return "a comment starts with '#'";
    if (before.ends_with("++") || before.ends_with("--")) return "write '+= 1' or '-= 1'";
    if (rest.starts_with('(') && before.ends_with(')') &&
        before.find("grad(") != std::string_view::npos)
        return "'grad' gives no function: write kernel slope(x) { return grad(sum(f(x)), x) }";
    if (before.ends_with("lambda ")) return "define a fn at the top level, and pass its name";
    if (expected == Expected::in && rest.starts_with(','))
        return "take one item, and unpack it in the loop: a, b = item";
    if (expected == Expected::block && rest.starts_with(':')) return "a block stands in { and }";
    const std::string_view start =
        before.substr(std::min(before.find_first_not_of(" \t}"), before.size()));
    for (const auto& [word, hint] : statement_habits) {
        if (leading_word(start) == word && !start.substr(word.size()).starts_with('(')) {
            return std::string(hint);
        }
    }
    if (expected == Expected::block && rest.starts_with('=')) return "compare with '=='";
    return {};
}

}  // namespace

void reject(const SourcePtr& source, std::size_t offset, Expected expected) {
    const std::string_view text = source->text();
    const std::string_view rest = text.substr(offset);
    std::string_view token = leading_word(rest);
    if (token.empty()) token = rest.substr(0, offset_of_character(rest.substr(0, 8), 1));
    Span span{source, static_cast<std::uint32_t>(offset),
              static_cast<std::uint32_t>(offset + token.size())};
    if (expected == Expected::less_nesting) {
        fail(ErrorKind::limit, span, fmt::format("this nests more than {} deep", max_nesting),
             "give the inner parts names");
    }
    const std::string_view wanted = wording(expected);
    if (rest.empty() && expected != Expected::close_quote) {
        span.begin = span.end = static_cast<std::uint32_t>(text.find_last_not_of(" \t\n") + 1);
        throw UnfinishedInput({ErrorKind::syntax, span,
                               fmt::format("expected {}, found the end of the text",
                                           expected == Expected::statement ? "'}'" : wanted),
                               text.substr(0, span.end).ends_with("++") ? "write '+= 1'" : ""});
    }
    const std::string_view before =
        text.substr(0, offset).substr(offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1);
    std::string found = fmt::format("'{}'", token.substr(0, 40));
    if (token.empty() || token == "\n") {
        found = "the end of the line";
    } else if (static_cast<unsigned char>(token[0]) < ' ') {
        found = fmt::format("the control character {:#04x}", token[0]);
    }
    fail(ErrorKind::syntax, span, fmt::format("expected {}, found {}", wanted, found),
         hint_for(expected, before, rest));
}

}  // namespace gk::dsl::syntax
